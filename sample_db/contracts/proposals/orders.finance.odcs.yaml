# What finance asks of the orders contract. Whatever is left out here is no request.
apiVersion: v3.1.0
kind: DataContract
id: dairy-orders
name: orders
version: 1.2.0
status: proposed
team:
  name: finance
customProperties:
  - property: studioProposal
    value:
      format: 1
schema:
  - name: orders
    properties:
      - name: order_id
        unique: true
      - name: email
        quality:
          - type: sql
            query: |-
              SELECT COALESCE(AVG(CASE WHEN {property} IS NULL THEN 100.0 ELSE 0 END), 0) FROM {object}
              WHERE ordered_at >= CURRENT_DATE - 1 AND ordered_at < CURRENT_DATE
            mustBeLessOrEqualTo: 1
            unit: percent
            description: Receipts go out by email.
      - name: status
        quality:
          - metric: invalidValues
            arguments:
              validValues: [paid, shipped, refunded]
            mustBe: 0
            description: A pending order cannot be booked.
      - name: amount
        logicalType: number
        logicalTypeOptions:
          minimum: 0
          maximum: 500
        customProperties:
          - property: maximumNote
            value: Larger orders need an invoice, not a receipt.
slaProperties:
  - property: freshness
    value: 6
    unit: h
    element: orders.ordered_at
    description: The cash report runs four times a day.
