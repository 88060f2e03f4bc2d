-- What have the models cost, by month and purpose?
SELECT strftime(called_at, '%Y-%m') AS month, model, purpose, count(*) AS calls,
       sum(input_tokens + output_tokens) AS tokens, round(sum(cost_usd), 4) AS cost_usd,
       count(*) FILTER (cost_usd IS NULL) AS unpriced_calls
FROM model_calls
GROUP BY ALL
ORDER BY month DESC, tokens DESC;
