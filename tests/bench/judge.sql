-- The workload that is timed: a graph of pages is built, ranked, searched and pruned.
CREATE TABLE page (title TEXT PRIMARY KEY, number INTEGER UNIQUE, visits INTEGER);
CREATE TABLE link (source INTEGER, target INTEGER, PRIMARY KEY (source, target)) WITHOUT ROWID;
INSERT INTO page SELECT printf('page/%x', value * 2654435761 % 1000003), value, value * value % 1009
    FROM generate_series(0, 9999);
INSERT OR IGNORE INTO link SELECT value * 613 % 10000, value * value % 9973 FROM generate_series(1, 50000);
SELECT title, count(*) AS links FROM link JOIN page ON number = target GROUP BY title ORDER BY links DESC, title LIMIT 1;
SELECT sum(visits) FROM link AS a JOIN link AS b ON b.source = a.target JOIN page ON number = b.target
    WHERE a.source < 4000;
UPDATE page SET visits = (SELECT count(*) FROM link WHERE source = number) WHERE title > 'page/8';
DELETE FROM link WHERE target IN (SELECT number FROM page WHERE visits < 200);
