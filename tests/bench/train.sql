-- The workload that is recorded: a shop's orders are entered, indexed, joined, changed and deleted.
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, town INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
CREATE INDEX by_customer ON orders (customer);
INSERT INTO customer SELECT value, 'name ' || (value * 7919 % 20011), value % 97 FROM generate_series(1, 20000);
INSERT INTO orders SELECT value, value * 104729 % 20000 + 1, value % 1000 / 7.0, hex(value * 31)
    FROM generate_series(1, 200000);
CREATE INDEX by_name ON customer (name);
SELECT max(total) FROM (SELECT sum(amount) AS total FROM orders JOIN customer ON customer = customer.id GROUP BY town);
SELECT count(DISTINCT note) FROM orders WHERE note LIKE '%33%';
SELECT count(*) FROM customer WHERE EXISTS (SELECT 1 FROM orders WHERE customer = customer.id AND amount > 140);
UPDATE orders SET amount = amount * 2, customer = customer % 5000 + 1 WHERE id % 4 = 0;
DELETE FROM orders WHERE customer % 3 = 0;
SELECT note FROM orders ORDER BY amount DESC, note LIMIT 1 OFFSET 50000;
