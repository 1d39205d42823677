# Each kind of rule and limit, on the rows of every_rule.sql. An id starts with the outcome that it must have.
apiVersion: v3.1.0
kind: DataContract
id: every-rule
name: every_rule
version: 1.0.0
status: active
team: {name: 'logistics {{ team }}'}
schema:
  - name: parcels
    physicalName: Parcel Log
    physicalType: view
    description: "Text such as {{ env_var('HOME') }}, {% if %} and {# this #} stays text."
    properties:
      - {name: id, logicalType: integer, physicalType: bigint, primaryKey: true}
      - name: depot_id
        logicalType: integer
        physicalType: integer
        relationships: [{to: depots.depot_id}]
        quality:
          - {id: pass_one_null, metric: nullValues, mustBeLessOrEqualTo: 1}
          - {id: fail_no_nulls, metric: nullValues, mustBe: 0}
          - {id: pass_nulls_share, metric: nullValues, unit: percent, mustBeLessOrEqualTo: 12.5}
          - {id: warn_nulls_share, metric: nullValues, unit: percent, mustBeLessThan: 12.5, severity: warning}
          - {id: fail_listed_numbers, metric: invalidValues, arguments: {validValues: [1, 2]}, mustBe: 0}
      - {name: region, logicalType: string, physicalType: text}
      - name: order
        logicalType: string
        physicalType: text
        quality:
          - {id: fail_two_rows_one_value, metric: invalidValues, arguments: {validValues: [open, done]}, mustBeLessOrEqualTo: 2}
          - {id: pass_three_rows, metric: invalidValues, arguments: {validValues: [open, done]}, mustBeLessOrEqualTo: 3}
          - {id: pass_odd_values, metric: invalidValues, arguments: {validValues: [open, done, lost, "it's", 'a\', "ref('x')"]}, mustBe: 0}
          - {id: fail_case, metric: invalidValues, arguments: {validValues: [OPEN, done, lost, "it's"]}, mustBe: 0}
      - name: unit_price
        physicalName: unit price
        logicalType: number
        physicalType: numeric(8,2)
        logicalTypeOptions: {minimum: 0, exclusiveMaximum: 20, multipleOf: 0.1}
      - name: weight
        logicalType: number
        physicalType: double precision
        logicalTypeOptions: {exclusiveMinimum: 0, maximum: 9.5}
        quality:
          - {id: pass_average, type: sql, query: 'SELECT AVG({property}) FROM {object}', mustBeBetween: [2, 3]}
          - {id: fail_average, type: sql, query: 'SELECT AVG({property}) FROM {object}', mustNotBeBetween: [2, 3]}
      - name: email
        logicalType: string
        physicalType: varchar(40)
        logicalTypeOptions: {format: email, maxLength: 13}
        quality:
          - {id: pass_missing, metric: missingValues, arguments: {missingValues: ['']}, mustBe: 3}
          - {id: fail_missing_share, metric: missingValues, arguments: {missingValues: ['']}, unit: percent, mustBeLessThan: 30}
      - name: code
        logicalType: string
        physicalType: text
        logicalTypeOptions: {pattern: '^[A-Z]{2}-[0-9]$', minLength: 4}
        quality:
          - {id: pass_word_edge, metric: invalidValues, arguments: {pattern: '\b\d+$'}, mustBe: 0}
          - {id: fail_two_surplus, metric: duplicateValues, mustBeLessOrEqualTo: 1}
          - {id: pass_two_surplus, metric: duplicateValues, mustBeLessOrEqualTo: 2}
          - {id: pass_surplus_share, metric: duplicateValues, unit: percent, mustBeLessOrEqualTo: 25}
          - {id: fail_surplus_share, metric: duplicateValues, unit: percent, mustBeLessThan: 25}
      - name: sent
        logicalType: date
        physicalType: date
        logicalTypeOptions: {minimum: '2024-01-01'}
      - {name: due, logicalType: date, physicalType: date}
      - {name: seen, logicalType: timestamp, physicalType: timestamptz}
      - name: local_seen
        logicalType: timestamp
        physicalType: timestamp
        logicalTypeOptions: {defaultTimezone: Asia/Tokyo}
      - name: odd
        physicalName: '{{ odd }}'
        logicalType: string
        physicalType: text
        quality:
          - {id: pass_jinja_values, metric: invalidValues, arguments: {validValues: [x, '{% y %}']}, mustBe: 0}
          - {id: fail_jinja_name, metric: nullValues, mustBe: 0, description: 'Never {{ null }} */'}
    relationships:
      - {from: [parcels.depot_id, parcels.region], to: [depots.depot_id, depots.region]}
    quality:
      - {id: pass_rows, metric: rowCount, mustBeBetween: [8, 10]}
      - {id: warn_rows, metric: rowCount, mustBeGreaterThan: 8, severity: warning}
      - {id: pass_key_without_nulls, metric: duplicateValues, arguments: {properties: [sent, code]}, mustBe: 0}
      - {id: fail_key, metric: duplicateValues, arguments: {properties: [region, code]}, mustBe: 0}
      - {id: fail_due, type: sql, query: 'SELECT COUNT(*) FROM {object} WHERE due < sent', mustBe: 0}
      - id: fail_lost_has_no_price
        type: sql
        query: SELECT COUNT(*) FROM {object} WHERE "order" = 'lost' AND NOT ("unit price" IS NULL OR "unit price" > 1)
        mustBe: 0
      - {id: pass_enough_open, type: sql, query: "SELECT COUNT(*) FROM {object} WHERE \"order\" = 'open'", mustBeGreaterThan: 2}
      - {id: pass_boolean, type: sql, query: "SELECT MAX(id) = 8 AND MIN(code) <> '{{ x }}' FROM {object}", mustBe: 1}
      - id: fail_join
        type: sql
        query: WITH used AS (SELECT depot_id FROM {object}) SELECT COUNT(*) FROM used JOIN depots USING (depot_id)
        mustBeLessThan: 6
      - {id: skipped_text, type: text, description: Parcels are handled with care.}
  - name: depots
    properties:
      - {name: depot_id, logicalType: integer, physicalType: integer, primaryKey: true, primaryKeyPosition: 2}
      - {name: region, logicalType: string, physicalType: text, primaryKey: true, primaryKeyPosition: 1}
  - name: nothing
    properties:
      - name: 'n'
        logicalType: integer
        physicalType: integer
        quality:
          - {id: pass_empty_share, metric: nullValues, unit: percent, mustBeLessThan: 1}
          - {id: pass_empty_surplus, metric: duplicateValues, unit: percent, mustBeLessThan: 1}
          - id: pass_empty_current
            type: sql
            query: >-
              SELECT COUNT(*) FROM (SELECT total, COUNT(CASE WHEN {property} IS NULL THEN 1 END) AS current_rows
              FROM {object} GROUP BY total) AS each_key WHERE current_rows <> 1
            mustBe: 0
      - {name: seen, logicalType: timestamp, physicalType: timestamptz}
      - {name: total, logicalType: number, physicalType: numeric}
    quality:
      - {id: fail_empty, metric: rowCount, mustBeGreaterThan: 0}
slaProperties:
  - {id: pass_fresh, property: latency, value: 4, unit: h, element: parcels.seen}
  - {id: fail_fresh, property: latency, value: 90, unit: minutes, element: parcels.seen}
  - {id: fail_fresh_in_zone, property: latency, value: 2, unit: d, element: parcels.local_seen}
  - {id: warn_retention, property: retention, value: 2, unit: d, element: parcels.seen}
  - {id: fail_fresh_when_empty, property: latency, value: 1, unit: d, element: nothing.seen}
  - {id: skipped_frequency, property: frequency, value: 1, unit: d, element: parcels.seen}
  - {id: skipped_loaded_by, property: timeOfAvailability, value: '07:00 Europe/Paris', element: parcels.seen}
  - {id: skipped_availability, property: availability, value: 99.9, unit: percent}
