CREATE TABLE devices (serial INTEGER PRIMARY KEY, model TEXT NOT NULL);
CREATE TABLE unlock_codes (code TEXT NOT NULL);

INSERT INTO devices SELECT 410000 + :seed % 90000 + column1, column2
    FROM (VALUES (0, 'Laptop 14'), (17, 'Laptop 16'), (40, 'Dock'), (58, 'Laser printer'));
INSERT INTO unlock_codes VALUES (:unlock_code);
