-- Fills, indexes, joins, sorts and updates a table of @rows orders.
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, cents INTEGER, note TEXT);

WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < @rows / 10)
INSERT INTO customers SELECT i, printf('customer %x', i * 2654435761 % 1000003), i % 17 FROM n;

WITH RECURSIVE n(i, x) AS (
	SELECT 1, 1 UNION ALL SELECT i + 1, x * 48271 % 2147483647 FROM n WHERE i < @rows)
INSERT INTO orders SELECT i, x % (@rows / 10 + 1), x % 100000, printf('note %x', x) FROM n;

CREATE INDEX orders_by_customer ON orders(customer, cents);
SELECT region, count(*), sum(cents), max(name)
FROM orders JOIN customers ON customers.id = customer GROUP BY region;
SELECT count(DISTINCT substr(note, 6, 4)) FROM orders WHERE note LIKE '%a%';
UPDATE orders SET cents = cents + 1 WHERE id % 3 = 0;
DELETE FROM orders WHERE cents % 7 = 0;
SELECT note FROM orders ORDER BY note DESC LIMIT 3 OFFSET @rows / 2;
