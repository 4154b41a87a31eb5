-- The table that `oprep --format=jsonl` fills.
--
-- The sorting key holds all that tells one of oprep's rows from another, so a row that is loaded
-- again replaces itself. ClickHouse drops such twins only when it merges: always read with FINAL.
CREATE TABLE IF NOT EXISTS stacks
(
    time DateTime('UTC'),
    host String,
    labels Array(String),
    run String,
    part UInt32,
    process String,
    event String,
    unit String,
    image String,
    stack Array(String),
    samples UInt64,
    weight UInt64,
    service String MATERIALIZED substring(arrayFirst(l -> l LIKE 'service=%', labels), 9),
    version String MATERIALIZED substring(arrayFirst(l -> l LIKE 'version=%', labels), 9),
    stack_id UInt64 MATERIALIZED sipHash64(toString((image, stack)))
)
ENGINE = ReplacingMergeTree
PARTITION BY toDate(time)
ORDER BY (service, event, toStartOfHour(time), host, run, process, stack_id, part, time)
