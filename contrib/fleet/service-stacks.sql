-- One service's stacks in a time range, as folded text for `oprep -`. The counts are weights.
-- Nanoseconds and cycles cannot be added, so where the events that match have several units, only
-- the unit with the most samples is shown: set wanted_event to see another.
SELECT folded, stack_weight
FROM
(
    SELECT groupArray(line) AS lines, groupArray(line_weight) AS weights
    FROM
    (
        WITH
            'web' AS wanted_service,
            '%' AS wanted_version, -- a LIKE pattern
            '^(cpu-clock|task-clock|(cpu_[a-z]+/)?cycles)' AS wanted_event, -- a regular expression
            now() - 3600 AS since,
            now() + 1 AS until
        SELECT
            unit,
            arrayStringConcat(
                arrayMap(name -> replaceRegexpAll(replaceAll(name, ';', ':'), '[[:cntrl:]]', '?'),
                         arrayPushFront(stack, process)),
                ';') AS line,
            sum(samples) AS line_samples,
            sum(weight) AS line_weight
        FROM stacks FINAL
        WHERE service = wanted_service AND version LIKE wanted_version
            AND match(event, wanted_event) AND time >= since AND time < until
        GROUP BY unit, line
    )
    GROUP BY unit
    ORDER BY sum(line_samples) DESC
    LIMIT 1
)
ARRAY JOIN lines AS folded, weights AS stack_weight
ORDER BY folded
FORMAT TabSeparatedRaw
