-- Rows that keep some rules of every_rule.odcs.yaml and break others. PostgreSQL and DuckDB both run this.
CREATE TABLE depots (depot_id integer, region text);
INSERT INTO depots VALUES (1, 'north'), (2, 'south');
CREATE TABLE nothing (n integer, seen timestamptz, total numeric);
CREATE TABLE "Parcel Log" (
    id bigint, depot_id integer, region text, "order" text, "unit price" numeric(8, 2), weight double precision,
    email varchar(40), code text, sent date, due date, seen timestamptz, local_seen timestamp, "{{ odd }}" text
);
INSERT INTO "Parcel Log" VALUES
    (1, 1, 'north', 'open', 10.00, 1.5, 'a@example.org', 'AB-1', '2024-01-01', '2024-01-05', now() - INTERVAL '3 hours', '2024-01-01 10:00', 'x'),
    (2, 1, 'south', 'open', 12.50, 2.0, NULL, 'AB-2', '2024-01-02', '2024-01-01', now() - INTERVAL '5 days', '2024-01-01 10:00', 'x'),
    (3, 2, 'south', 'it''s', 7.00, 0, 'nobody', 'AB-2', '2023-12-31', NULL, NULL, NULL, '{% y %}'),
    (4, 9, NULL, 'done', -1.00, 3.0, 'b@example.org', 'AB-2', '2024-02-01', '2024-02-02', NULL, NULL, NULL),
    (5, NULL, NULL, 'lost', 0.30, NULL, '', 'ab-33', NULL, NULL, NULL, NULL, 'x'),
    (6, 2, 'south', 'lost', NULL, 9.5, 'c@example.org', NULL, '2024-03-01', '2024-03-09', NULL, NULL, 'x'),
    (7, 2, 'south', NULL, 5.00, 1.0, NULL, NULL, '2024-03-01', '2024-03-09', NULL, NULL, 'x'),
    (8, 1, 'north', 'open', 20.00, 1.0, 'd@example.org', 'CD-7', '2024-03-02', '2024-03-03', NULL, NULL, 'x');
