-- Each function's share of a service's time in two versions, largest change first.
SELECT
    event,
    symbol,
    old_weight,
    new_weight,
    round(100 * old_weight / old_total, 2) AS old_percent,
    round(100 * new_weight / new_total, 2) AS new_percent
FROM
(
    SELECT
        event,
        sum(old) AS old_total,
        sum(new) AS new_total,
        groupArray(name) AS symbols,
        groupArray(old) AS old_weights,
        groupArray(new) AS new_weights
    FROM
    (
        WITH
            'web' AS wanted_service,
            '1' AS old_version,
            '2' AS new_version,
            now() - 86400 AS since,
            now() + 1 AS until
        SELECT
            event,
            stack[-1] AS name,
            sumIf(weight, version = old_version) AS old,
            sumIf(weight, version = new_version) AS new
        FROM stacks FINAL
        WHERE service = wanted_service AND (version = old_version OR version = new_version)
            AND time >= since AND time < until
        GROUP BY event, name
    )
    GROUP BY event
)
ARRAY JOIN symbols AS symbol, old_weights AS old_weight, new_weights AS new_weight
ORDER BY event, abs(new_percent - old_percent) DESC, symbol
LIMIT 50 BY event
