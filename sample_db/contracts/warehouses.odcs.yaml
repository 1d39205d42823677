apiVersion: v3.1.0
kind: DataContract
id: dairy-warehouses
name: warehouses
version: 1.0.0
status: active
description:
  purpose: The cold stores, for routing and stock systems.
team:
  name: logistics
servers:
  - server: dairy
    type: duckdb
    database: dairy.duckdb
schema:
  - name: warehouses
    physicalType: table
    description: One row for each cold store.
    properties:
      - name: warehouse_id
        logicalType: integer
        primaryKey: true
        required: true
      - name: code
        logicalType: string
        required: true
        unique: true
        logicalTypeOptions:
          pattern: ^WH-[0-9]{3}$
      - name: country
        logicalType: string
        required: true
      - name: temperature
        physicalName: temperature °C
        logicalType: number
        required: true
        logicalTypeOptions:
          minimum: -25
          maximum: 8
