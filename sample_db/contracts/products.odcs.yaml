apiVersion: v3.1.0
kind: DataContract
id: dairy-products
name: products
version: 1.0.0
status: active
description:
  purpose: What we make, for stock and sales systems.
team:
  name: product-catalog
servers:
  - server: dairy
    type: duckdb
    database: dairy.duckdb
schema:
  - name: products
    physicalType: table
    description: One row for each production batch of a product.
    properties:
      - name: product_id
        logicalType: integer
        primaryKey: true
        required: true
      - name: sku
        logicalType: string
        required: true
        unique: true
        logicalTypeOptions:
          pattern: ^SKU-[0-9]{5}$
      - name: name
        logicalType: string
        required: true
      - name: category
        logicalType: string
        required: true
        quality:
          - id: category_values
            metric: invalidValues
            arguments:
              validValues: [milk, yogurt, cheese, butter, cream]
            mustBe: 0
            dimension: conformity
      - name: fat_percent
        logicalType: number
        logicalTypeOptions:
          minimum: 0
          maximum: 100
      - name: unit_price
        logicalType: number
        description: Shelf price in euros.
        required: true
        logicalTypeOptions:
          exclusiveMinimum: 0
      - name: factory_id
        logicalType: integer
        required: true
        relationships:
          - to: factories.factory_id
      - name: made_on
        logicalType: date
        required: true
      - name: expires_on
        logicalType: date
        required: true
    quality:
      - id: expires_after_made
        description: Expires after it is made
        type: sql
        query: SELECT COUNT(*) FROM {object} WHERE expires_on <= made_on
        mustBe: 0
        dimension: consistency
