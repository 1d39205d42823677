# What the sales platform promises about orders. Comments like this one survive every edit.
apiVersion: v3.1.0
kind: DataContract
id: dairy-orders
name: orders
version: 1.2.0
status: active
description:
  purpose: Every order placed through a retailer, for finance and planning.
team:
  name: sales-platform
support:
  - channel: '#sales-platform'
    tool: slack
servers:
  - server: dairy
    type: duckdb
    database: dairy.duckdb
schema:
  - name: orders
    physicalType: table
    description: One row for each order.
    properties:
      - name: order_id
        logicalType: integer
        physicalType: bigint
        primaryKey: true
        required: true
      - name: customer_id
        logicalType: integer
        physicalType: integer
        required: true
        relationships:
          - to: customers.customer_id
      - name: retailer_id
        logicalType: integer
        physicalType: integer
        required: true
        relationships:
          - to: retailers.retailer_id # the database does not enforce this one
      - name: product_id
        logicalType: integer
        physicalType: integer
        required: true
        relationships:
          - to: products.product_id
      - name: email
        logicalType: string
        physicalType: varchar(120)
        description: Where the receipt goes.
        classification: personal
        logicalTypeOptions:
          format: email
        quality:
          - id: email_nulls
            description: Guests may leave the address out.
            metric: nullValues
            mustBeLessOrEqualTo: 5
            unit: percent
            dimension: completeness
      - name: status
        logicalType: string
        physicalType: varchar(12)
        required: true
        quality:
          - id: status_values
            metric: invalidValues
            arguments:
              validValues: [pending, paid, shipped, refunded]
            mustBe: 0
            dimension: conformity
      - name: quantity
        logicalType: integer
        physicalType: integer
        required: true
        logicalTypeOptions:
          minimum: 1
      - name: amount
        logicalType: number
        physicalType: decimal(10,2)
        description: What the customer paid, in euros.
        required: true
        logicalTypeOptions:
          minimum: 0
        quality:
          - id: amount_typical
            type: sql
            query: |
              SELECT AVG({property}) FROM {object}
              WHERE CAST(ordered_at AS DATE) = CURRENT_DATE - 1
            mustBeBetween: [10, 25]
            dimension: accuracy
            severity: warning
      - name: ordered_at
        logicalType: timestamp
        physicalType: timestamptz
        required: true
      - name: shipped_at
        logicalType: timestamp
        physicalType: timestamptz
    quality:
      - id: has_rows
        metric: rowCount
        mustBeGreaterThan: 50000
        dimension: completeness
      - id: shipped_after_ordered
        description: Ships after it is ordered
        type: sql
        query: SELECT COUNT(*) FROM {object} WHERE shipped_at < ordered_at
        mustBe: 0
        dimension: consistency
slaProperties:
  - property: freshness
    value: 24
    unit: h
    element: orders.ordered_at
