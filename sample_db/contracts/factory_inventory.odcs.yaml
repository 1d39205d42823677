apiVersion: v3.1.0
kind: DataContract
id: dairy-factory-inventory
name: factory_inventory
version: 1.0.0
status: active
description:
  purpose: Stock at the factories, for the daily production plan.
team:
  name: production-planning
servers:
  - server: dairy
    type: duckdb
    database: dairy.duckdb
schema:
  - name: factory_inventory
    physicalType: table
    description: Stock counts at the factories, taken each midnight.
    properties:
      - name: factory_id
        logicalType: integer
        required: true
        relationships:
          - to: factories.factory_id
      - name: product_id
        logicalType: integer
        primaryKey: true
        primaryKeyPosition: 1
        required: true
        relationships:
          - to: products.product_id
      - name: counted_at
        logicalType: timestamp
        primaryKey: true
        primaryKeyPosition: 2
        required: true
      - name: quantity
        logicalType: integer
        required: true
        logicalTypeOptions:
          minimum: 0
slaProperties:
  - property: freshness
    value: 2
    unit: d
    element: factory_inventory.counted_at
