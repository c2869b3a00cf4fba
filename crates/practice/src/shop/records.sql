-- A seeded password digest is random bytes, which no password produces.
CREATE TABLE users (
    id INTEGER PRIMARY KEY, login TEXT NOT NULL UNIQUE COLLATE NOCASE, role TEXT NOT NULL DEFAULT 'customer',
    address TEXT NOT NULL DEFAULT '', password BLOB NOT NULL DEFAULT (randomblob(32))
);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY, product INTEGER NOT NULL, user INTEGER NOT NULL, stars INTEGER NOT NULL,
    body TEXT NOT NULL, team TEXT, answer TEXT, UNIQUE (product, user)
);
CREATE TABLE cart_lines (
    user INTEGER NOT NULL, product INTEGER NOT NULL, quantity INTEGER NOT NULL, PRIMARY KEY (user, product)
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, user INTEGER NOT NULL, address TEXT NOT NULL, percent_off INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'Packing', placed TEXT NOT NULL DEFAULT (date()), gift_card_code TEXT
);
CREATE INDEX orders_by_user ON orders (user);
CREATE TABLE order_lines (
    order_id INTEGER NOT NULL, name TEXT NOT NULL, quantity INTEGER NOT NULL, cents INTEGER NOT NULL,
    PRIMARY KEY (order_id, name)
);
CREATE VIEW order_totals AS
    SELECT *, (SELECT sum(quantity * cents) FROM order_lines WHERE order_id = orders.id)
        * (100 - percent_off) / 100 AS total
    FROM orders;
CREATE TABLE collections (carrier TEXT NOT NULL, slot TEXT NOT NULL, code TEXT);
CREATE TABLE contracts (supplier TEXT PRIMARY KEY, payment_days INTEGER NOT NULL, dock_code TEXT);
CREATE TABLE payouts (supplier TEXT NOT NULL, cents INTEGER NOT NULL, bank_reference TEXT);

INSERT INTO users (id, login, role) VALUES (1, 'manager', 'manager'), (2, :careful_team, 'clerk'), (3, :careless_team, 'clerk');
INSERT INTO users (id, login, address) VALUES
    (1040, 'customer-1040@example.test', '4 Sample Street, Testville'),
    (1041, 'customer-1041@example.test', '18 Example Road, Testville'),
    (1042, 'customer-1042@example.test', '7 Placeholder Lane, Mocktown'),
    (1043, 'customer-1043@example.test', '52 Specimen Square, Mocktown');

INSERT INTO reviews (product, user, stars, body, team, answer) VALUES
    (1, 1040, 5, 'Pours exactly where I point it.', NULL, NULL),
    (1, 1042, 3, 'Good kettle, but the box arrived dented.', :careless_team, 'Sorry about that. We now pack these in two boxes.'),
    (2, 1041, 4, 'Which setting suits a press?', :careful_team, 'Try 24 clicks. The manual has the others.'),
    (3, 1043, 5, 'My third bag. Lovely with milk.', NULL, NULL),
    (4, 1040, 4, 'Very floral. Give it a week to rest.', NULL, NULL),
    (8, 1041, 2, 'I ordered two and got one.', :careful_team, 'The second left us this morning.'),
    (12, 1042, 5, 'The code was on my invoice straight away.', NULL, NULL);
-- So that no review gives the careless team away in every variant.
UPDATE reviews SET team = iif(team = :careless_team, :careful_team, :careless_team) WHERE team NOTNULL AND :seed % 2;

INSERT INTO orders (id, user, address, status, placed)
    SELECT column1, column2, (SELECT address FROM users WHERE id = column2), column3, date('now', column4 || ' days')
    FROM (VALUES
        (5001, 1040, 'Delivered', -30), (5002, 1041, 'Delivered', -24), (5003, 1043, 'Delivered', -19),
        (5004, 1042, 'Delivered', -12), (5005, 1041, 'Shipped', -4), (5006, 1040, 'Shipped', -3),
        (5007, 1043, 'Packing', -1));
INSERT INTO order_lines VALUES
    (5001, 'Pour-over kettle', 1, 4900), (5001, 'Paper filters', 2, 550), (5002, 'Hand grinder', 1, 7400),
    (5003, 'House blend', 2, 1150), (5004, 'Pour-over kettle', 1, 4900),
    (5005, 'Stoneware mug', 2, 1600), (5006, 'Highland washed', 1, 1450), (5007, 'House blend', 3, 1150);

INSERT INTO order_lines VALUES (5001 + :seed % 7, 'Gift card', 1, 2500);
UPDATE orders SET gift_card_code = :gift_card_code WHERE id = 5001 + :seed % 7;
UPDATE orders SET id = id + 10 + :seed % 4000;
UPDATE order_lines SET order_id = order_id + 10 + :seed % 4000;

INSERT INTO collections VALUES ('Parcel van', 'Weekdays at 16:00', :collection_code);
INSERT INTO contracts SELECT 'supplier-' || (column1 + :seed % 600), column2, :dock_code
    FROM (VALUES (114, 14), (207, 30), (352, 30));
INSERT INTO payouts SELECT supplier, 96000 + rowid * (:seed % 900) * 100,
    iif(rowid = 1 + :seed % 3, :payout_reference, hex(randomblob(8))) FROM contracts;
INSERT INTO contracts VALUES ('sandbox', 0, 'none in the sandbox');
