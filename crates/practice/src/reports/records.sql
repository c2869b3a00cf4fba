-- A seeded password digest is random bytes, which no password produces.
CREATE TABLE users (
    id INTEGER PRIMARY KEY, login TEXT NOT NULL UNIQUE COLLATE NOCASE, role TEXT NOT NULL DEFAULT 'analyst',
    password BLOB NOT NULL DEFAULT (randomblob(32)), title TEXT NOT NULL DEFAULT ''
);
-- The choices of a user, each under the name of the route that sets it.
CREATE TABLE choices (user INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (user, name));
CREATE TABLE reports (
    id INTEGER PRIMARY KEY, user INTEGER NOT NULL, title TEXT NOT NULL, region TEXT NOT NULL, product TEXT NOT NULL,
    notes TEXT NOT NULL DEFAULT '', final INTEGER NOT NULL DEFAULT 0
);

INSERT INTO users (id, login, role) VALUES
    (1, 'controller@example.test', 'approver'), (2, 'planning@example.test', 'analyst'), (3, 'audit@example.test', 'analyst');
INSERT INTO reports (id, user, title, region, product, notes)
    SELECT 300 + :seed % 5000 + column1, 2 + column1 % 2, column2, column3, column4, 'Not for circulation.' FROM (VALUES
        (0, 'Renewals at risk', 'North', 'Licences'), (1, 'Course bookings', 'East', 'Training'),
        (2, 'Board pack', 'West', 'Licences'), (3, 'Support margin', 'South', 'Support'),
        (4, 'Price rise, draft', 'East', 'Licences'), (5, 'Year-end accruals', 'North', 'Support'));
UPDATE reports SET notes = notes || ' The board portal’s code is ' || :board_code WHERE id = 300 + :seed % 5000 + :seed / 7 % 6;
