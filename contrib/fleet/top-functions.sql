-- The functions that the whole fleet spends most in, for each event.
WITH
    now() - 3600 AS since,
    now() + 1 AS until
SELECT
    event,
    stack[-1] AS symbol,
    image,
    sum(samples) AS total_samples,
    sum(weight) AS total_weight,
    uniqExact(host) AS hosts
FROM stacks FINAL
WHERE time >= since AND time < until
GROUP BY event, symbol, image
ORDER BY event, total_weight DESC, symbol
LIMIT 50 BY event
