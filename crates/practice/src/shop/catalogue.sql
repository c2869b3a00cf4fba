CREATE TABLE products (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, summary TEXT NOT NULL, category TEXT NOT NULL,
    cents INTEGER NOT NULL, supplier TEXT NOT NULL, manual TEXT
);
CREATE TABLE vouchers (code TEXT PRIMARY KEY, purpose TEXT NOT NULL, percent INTEGER NOT NULL);

INSERT INTO products VALUES
    (1, 'Pour-over kettle', 'One litre of steel with a slow, narrow spout.', 'equipment', 4900, 'supplier-207', 'kettle.txt'),
    (2, 'Hand grinder', 'Conical burrs and thirty clicks, from fine to coarse.', 'equipment', 7400, 'supplier-207', 'grinder.txt'),
    (3, 'House blend', 'Cocoa and hazelnut. 250 g of whole coffee beans.', 'coffee', 1150, 'supplier-114', NULL),
    (4, 'Highland washed', 'A bright coffee with citrus and jasmine. 250 g.', 'coffee', 1450, 'supplier-114', NULL),
    (5, 'Brewing scale', 'Reads to a tenth of a gram, with a built-in timer.', 'equipment', 3600, 'supplier-207', 'scale.txt'),
    (6, 'Glass press', 'Brews four cups through a double mesh filter.', 'equipment', 2900, 'supplier-352', 'press.txt'),
    (7, 'Evening decaf', 'Water-processed coffee with a toffee finish. 250 g.', 'coffee', 1250, 'supplier-114', NULL),
    (8, 'Stoneware mug', 'Holds 300 ml. Speckled glaze, safe in the dishwasher.', 'accessories', 1600, 'supplier-352', NULL),
    (9, 'Paper filters', 'One hundred unbleached cones for two-cup drippers.', 'accessories', 550, 'supplier-352', NULL),
    (10, 'Ceramic dripper', 'A ribbed cone that sits on any mug.', 'equipment', 2200, 'supplier-352', NULL),
    (11, 'Airtight tin', 'Keeps 500 g of beans away from light and air.', 'accessories', 1400, 'supplier-207', NULL),
    (12, 'Gift card', 'Spend it at our counter. The code is printed on your invoice.', 'gifts', 2500, 'supplier-114', NULL);

INSERT INTO vouchers VALUES ('FIRSTPOUR', 'Newsletter', 10), ('REFILL', 'Printed on coffee bags', 5),
    (:voucher_code, 'Staff only', 100);
UPDATE products SET supplier = 'supplier-' || (substr(supplier, 10) + :seed % 600);
