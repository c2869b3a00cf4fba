CREATE TABLE sales (region TEXT NOT NULL, product TEXT NOT NULL, amount INTEGER NOT NULL);
INSERT INTO sales SELECT regions.column1, products.column1, 900 + (:seed % 9973 + 17) * regions.column2 * products.column2 % 8000
    FROM (VALUES ('North', 3), ('East', 7), ('South', 11), ('West', 19)) AS regions,
        (VALUES ('Licences', 23), ('Support', 31), ('Training', 43)) AS products;
