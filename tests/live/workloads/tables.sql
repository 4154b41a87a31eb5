-- For sqlite3: fills a table, indexes it and groups it.
create table t as
with recursive n(i) as (select 1 union all select i + 1 from n limit 600000)
select i, printf('%x', i * 7919 % 10007) as k from n;
create index by_k on t(k);
select k, avg(i) from t group by k order by 2;
