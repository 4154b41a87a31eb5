-- One service's stacks in a time range, as folded text for `oprep -`.
WITH
    'web' AS wanted_service,
    '%' AS wanted_version, -- a LIKE pattern
    '^(cpu-clock|cycles)' AS wanted_event, -- a regular expression
    now() - 3600 AS since,
    now() + 1 AS until
SELECT
    arrayStringConcat(
        arrayMap(name -> replaceRegexpAll(replaceAll(name, ';', ':'), '[[:cntrl:]]', '?'),
                 arrayPushFront(stack, process)),
        ';') AS folded,
    sum(samples)
FROM stacks FINAL
WHERE service = wanted_service AND version LIKE wanted_version AND match(event, wanted_event)
    AND time >= since AND time < until
GROUP BY folded
ORDER BY folded
FORMAT TabSeparatedRaw
