-- A seeded password digest is random bytes, which no password produces.
CREATE TABLE users (
    id INTEGER PRIMARY KEY, login TEXT NOT NULL UNIQUE COLLATE NOCASE, role TEXT NOT NULL DEFAULT 'customer',
    password BLOB NOT NULL DEFAULT (randomblob(32)), extension INTEGER,
    phone_pin TEXT NOT NULL DEFAULT (hex(randomblob(4)))
);
-- Only new tickets are in the triage queue, so nobody who signs in as staff sees the seeded ones.
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY, user INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'Open', queue TEXT NOT NULL DEFAULT 'triage'
);
CREATE TABLE replies (id INTEGER PRIMARY KEY, ticket INTEGER NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX replies_by_ticket ON replies (ticket);
CREATE TABLE ledger (day TEXT NOT NULL, event TEXT NOT NULL);
CREATE TABLE partners (name TEXT PRIMARY KEY, trade TEXT NOT NULL, discount_key TEXT NOT NULL, pending_code TEXT);

INSERT INTO users (id, login, role, extension) VALUES
    (1, 'admin', 'admin', 1000), (2, 'triage', 'clerk', 1100),
    (3 + :seed % 2, :careless_team, 'clerk', 2000 + :seed % 7000),
    (4 - :seed % 2, :careful_team, 'clerk', 2000 + :seed / 7 % 7000);
INSERT INTO users (id, login)
    SELECT column1 + 100 + :seed % 800, 'customer-' || (column1 + 100 + :seed % 800) || '@example.test'
    FROM (VALUES (0), (1), (2), (3), (4), (5));
UPDATE users SET phone_pin = :phone_pin WHERE id = 100 + :seed % 800 + :seed / 11 % 6;

INSERT INTO tickets SELECT 2000 + :seed % 6000 + column1, 100 + :seed % 800 + column1 % 6, column2, column3, 'Open', 'second line'
    FROM (VALUES
        (0, 'Mail arrives late', 'Messages from outside take an hour to arrive.'),
        (1, 'Dock does not charge', 'The light blinks twice and goes out.'),
        (2, 'Printer on floor 2 jams', 'Tray 3 jams on every duplex job.'),
        (3, 'Locked out of the tunnel', 'My new phone has no sign-in app.'),
        (4, 'Shared drive is full', 'We cannot save the quarterly figures.'),
        (5, 'Screen flickers', 'Only on battery, and only below half brightness.'),
        (6, 'Guest network for a workshop', 'Twenty visitors, on Thursday.'),
        (7, 'Laptop asks for a recovery key', 'It started after the firmware update.'));
UPDATE tickets SET body = body || ' The remote support code on my screen is ' || :support_code
    WHERE id = 2000 + :seed % 6000 + :seed / 13 % 8;

INSERT INTO ledger VALUES
    (date('now', '-9 days'), 'Renewed 40 seats'), (date('now', '-4 days'), 'Set the billing key to ' || :billing_key),
    (date('now', '-1 days'), 'Changed the retention of closed tickets to 400 days');
INSERT INTO partners (name, trade, discount_key) VALUES
    ('repairs-' || (10 + :seed % 80), 'Hardware repairs', :discount_key),
    ('cabling-' || (10 + :seed / 3 % 80), 'Office cabling', :discount_key);
