-- A dairy company, in SQL that both DuckDB and PostgreSQL run.
-- The builder fills in @today, @now and @chance(n, k): a fixed number in [0, 1) for row n and draw k.
-- Each planted fault is marked FAULT.

CREATE TABLE factories (
    factory_id integer PRIMARY KEY,
    name varchar(60) NOT NULL UNIQUE,
    country varchar(2) NOT NULL CHECK (length(country) = 2),
    "capacity [l/day]" integer NOT NULL CHECK ("capacity [l/day]" > 0),
    opened_on date NOT NULL
);
COMMENT ON TABLE factories IS 'One row for each plant that turns milk into products.';
COMMENT ON COLUMN factories."capacity [l/day]" IS 'Litres of raw milk that the plant can take in a day.';
INSERT INTO factories
SELECT i, (ARRAY['Alder Vale', 'Birkenau', 'Côte Verte', 'Dijkhoek', 'Elmstead', 'Falkenried', 'Grandpré', 'Hoogveld'])[i],
       (ARRAY['GB', 'DE', 'FR', 'NL'])[1 + (i - 1) % 4], 20000 + 5000 * floor(@chance(i, 1) * 20),
       DATE '1985-03-01' + CAST(floor(@chance(i, 2) * 12000) AS integer)
FROM generate_series(1, 8) AS n(i);

CREATE TABLE warehouses (
    warehouse_id integer PRIMARY KEY,
    code varchar(6) NOT NULL UNIQUE,
    country varchar(2) NOT NULL,
    "temperature °C" numeric(3, 1) NOT NULL CHECK ("temperature °C" BETWEEN -25 AND 8)
);
COMMENT ON TABLE warehouses IS 'One row for each cold store.';
INSERT INTO warehouses
SELECT i, 'WH-' || lpad(CAST(i AS text), 3, '0'), (ARRAY['GB', 'DE', 'FR', 'NL'])[1 + i % 4], 2 + floor(@chance(i, 3) * 40) / 10
FROM generate_series(1, 20) AS n(i);

CREATE TABLE retailers (
    retailer_id integer PRIMARY KEY,
    name varchar(60) NOT NULL,
    "Store Type" varchar(20) NOT NULL CHECK ("Store Type" IN ('supermarket', 'corner shop', 'online', 'wholesale')),
    country varchar(2) NOT NULL,
    warehouse_id integer NOT NULL REFERENCES warehouses (warehouse_id)
);
COMMENT ON TABLE retailers IS 'One row for each shop that sells our products.';
COMMENT ON COLUMN retailers.warehouse_id IS 'The warehouse that supplies the shop.';
INSERT INTO retailers
SELECT i, (ARRAY['Green Basket', 'Daily Pantry', 'Marché Frais', 'Frischmarkt', 'De Melkhoek'])[1 + i % 5] || ' ' || i,
       (ARRAY['supermarket', 'supermarket', 'corner shop', 'online', 'wholesale'])[1 + CAST(floor(@chance(i, 4) * 5) AS integer)],
       (ARRAY['GB', 'DE', 'FR', 'NL'])[1 + (1 + i % 20) % 4], 1 + i % 20
FROM generate_series(1, 240) AS n(i);

CREATE TABLE products (
    product_id integer PRIMARY KEY,
    sku varchar(9) NOT NULL UNIQUE,
    name varchar(60) NOT NULL,
    category varchar(20) NOT NULL,
    fat_percent numeric(4, 1) CHECK (fat_percent >= 0 AND fat_percent <= 100),
    unit_price numeric(8, 2) NOT NULL CHECK (unit_price > 0),
    factory_id integer NOT NULL REFERENCES factories (factory_id),
    made_on date NOT NULL,
    expires_on date NOT NULL
);
COMMENT ON TABLE products IS 'One row for each production batch of a product.';
COMMENT ON COLUMN products.unit_price IS 'Shelf price in euros.';
INSERT INTO products
SELECT i, 'SKU-' || lpad(CAST(i * 37 AS text), 5, '0'),
       (ARRAY['Farmhouse', 'Organic', 'Light', 'Classic', 'Alpine', 'Meadow', 'Village'])[1 + i % 7] || ' '
           || (ARRAY['milk', 'yogurt', 'cheese', 'butter', 'cream'])[1 + i % 5] || ' no. ' || i,
       (ARRAY['milk', 'yogurt', 'cheese', 'butter', 'cream'])[1 + i % 5],
       (ARRAY[1.5, 3.0, 28.0, 80.0, 30.0])[1 + i % 5] + floor(@chance(i, 5) * 20) / 10,
       0.9 + floor(@chance(i, 6) * 700) / 100, 1 + i % 8, made_on,
       -- FAULT: four batches expire before they are made.
       made_on + CASE WHEN i % 290 = 0 THEN -3 ELSE (ARRAY[10, 28, 180, 90, 21])[1 + i % 5] END
FROM (SELECT i, @today - CAST(floor(@chance(i, 7) * 120) AS integer) AS made_on FROM generate_series(1, 1200) AS n(i)) AS batch;

CREATE TABLE factory_inventory (
    factory_id integer NOT NULL REFERENCES factories (factory_id),
    product_id integer NOT NULL REFERENCES products (product_id),
    counted_at timestamptz NOT NULL,
    quantity integer NOT NULL CHECK (quantity >= 0),
    PRIMARY KEY (product_id, counted_at)
);
COMMENT ON TABLE factory_inventory IS 'Stock counts at the factories, taken each midnight.';
INSERT INTO factory_inventory
SELECT 1 + (1 + i % 150) % 8, 1 + i % 150, CAST(@today - CAST(floor(i / 150.0) AS integer) AS timestamptz),
       floor(200 + @chance(i, 8) * 1800)
FROM generate_series(0, 17999) AS n(i);

CREATE TABLE warehouse_inventory (
    warehouse_id integer NOT NULL REFERENCES warehouses (warehouse_id),
    product_id integer NOT NULL REFERENCES products (product_id),
    counted_at timestamptz NOT NULL,
    quantity integer NOT NULL
);
COMMENT ON TABLE warehouse_inventory IS 'Stock counts at the warehouses, taken each midnight.';
INSERT INTO warehouse_inventory
SELECT 1 + i % 20, 1 + i % 250, CAST(@today - CAST(floor(i / 250.0) AS integer) AS timestamptz),
       -- FAULT: seven counts are negative.
       CASE WHEN i % 4200 = 17 AND i < 29000 THEN -1 - i % 40 ELSE floor(@chance(i, 9) * 900) END
FROM generate_series(0, 29999) AS n(i);

CREATE TABLE retailer_inventory (
    retailer_id integer NOT NULL REFERENCES retailers (retailer_id),
    product_id integer NOT NULL REFERENCES products (product_id),
    counted_at timestamptz NOT NULL,
    "on shelf" integer NOT NULL CHECK ("on shelf" >= 0)
);
COMMENT ON TABLE retailer_inventory IS 'Stock counts that the shops send in each midnight.';
INSERT INTO retailer_inventory
-- FAULT: the feed stopped nine days ago.
SELECT 1 + i % 240, 1 + floor(@chance(i, 10) * 1200), CAST(@today - 9 - CAST(floor(i / 240.0) AS integer) AS timestamptz),
       floor(@chance(i, 11) * 120)
FROM generate_series(0, 26639) AS n(i);

CREATE TABLE customers (
    customer_id integer PRIMARY KEY,
    email varchar(120) NOT NULL UNIQUE,
    phone varchar(20),
    country varchar(2) NOT NULL,
    "group" varchar(12) NOT NULL,
    newsletter boolean,
    signed_up_at timestamptz NOT NULL
);
COMMENT ON TABLE customers IS 'One row for each customer account.';
INSERT INTO customers
SELECT i, 'customer' || i || '@example.' || (ARRAY['org', 'com', 'net'])[1 + i % 3],
       CASE WHEN @chance(i, 12) < 0.6 THEN '+44 7700 900' || lpad(CAST(i % 1000 AS text), 3, '0') END,
       (ARRAY['GB', 'DE', 'FR', 'NL'])[1 + CAST(floor(@chance(i, 13) * 4) AS integer)],
       CASE WHEN @chance(i, 14) < 0.8 THEN 'household' WHEN @chance(i, 14) < 0.95 THEN 'cafe' ELSE 'school' END,
       CASE WHEN @chance(i, 15) < 0.9 THEN @chance(i, 15) < 0.35 END,
       CAST(@today AS timestamptz) - (12000 - i) * INTERVAL '45 minutes'
FROM generate_series(1, 12000) AS n(i);

CREATE TABLE orders (
    order_id bigint PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers (customer_id),
    retailer_id integer NOT NULL,
    product_id integer NOT NULL REFERENCES products (product_id),
    email varchar(120),
    status varchar(12) NOT NULL CHECK (status IN ('pending', 'paid', 'shipped', 'refunded')),
    quantity integer NOT NULL CHECK (quantity > 0),
    amount numeric(10, 2) NOT NULL,
    ordered_at timestamptz NOT NULL,
    shipped_at timestamptz
);
COMMENT ON TABLE orders IS 'One row for each order.';
COMMENT ON COLUMN orders.email IS 'Where the receipt goes.';
COMMENT ON COLUMN orders.amount IS 'What the customer paid, in euros.';
INSERT INTO orders
SELECT i + 1, customer_id,
       -- FAULT: some orders name a retailer that does not exist.
       CASE WHEN i % 5003 = 11 THEN 900 + i % 7 ELSE 1 + floor(@chance(i, 16) * 240) END,
       product_id,
       -- FAULT: for twelve days, the checkout lost many addresses.
       CASE WHEN @chance(i, 17) >= CASE WHEN days_ago BETWEEN 30 AND 41 THEN 0.02 + 0.008 * @chance(days_ago, 18) ELSE 0.004 END
            THEN email END,
       status, quantity,
       -- FAULT: yesterday and today, amounts are a tenth of what they should be.
       quantity * unit_price * CASE WHEN days_ago <= 1 THEN 0.1 ELSE 1 END,
       ordered_at, CASE WHEN status = 'shipped' THEN ordered_at + (120 + i % 1200) * INTERVAL '1 minute' END
FROM (
    SELECT i, days_ago,
           CAST(1 + floor(@chance(i, 19) * 8000) AS integer) AS customer_id,
           CAST(1 + floor(@chance(i, 20) * 1200) AS integer) AS product_id,
           CAST(1 + floor(@chance(i, 21) * @chance(i, 22) * 12) AS integer) AS quantity,
           CASE WHEN @chance(i, 23) < 0.03 THEN 'refunded' WHEN @chance(i, 23) < 0.08 THEN 'pending'
                WHEN @chance(i, 23) < 0.2 OR days_ago <= 1 THEN 'paid' ELSE 'shipped' END AS status,
           CAST(@today - days_ago AS timestamptz) + (i % 1080) * INTERVAL '80 seconds' AS ordered_at
    FROM (SELECT i, 119 - CAST(floor(i / 1080.0) AS integer) AS days_ago FROM generate_series(0, 129599) AS n(i)) AS slot
    WHERE @chance(i, 24) < CASE WHEN EXTRACT(ISODOW FROM @today - days_ago) > 5 THEN 0.7 ELSE 0.95 END
) AS placed
JOIN customers USING (customer_id)
JOIN products USING (product_id)
WHERE ordered_at <= @now
ORDER BY i;

CREATE VIEW daily_sales AS
SELECT CAST(ordered_at AS date) AS day, retailer_id, count(*) AS orders, sum(amount) AS revenue
FROM orders WHERE status <> 'refunded' GROUP BY 1, 2;
COMMENT ON VIEW daily_sales IS 'Orders and revenue for each day and retailer, without refunds.';
