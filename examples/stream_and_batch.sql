-- One table, read as a stream and as a batch by the same query. Each run catches up, and then compares the two.
CREATE DATABASE IF NOT EXISTS bank;
USE bank;

CREATE TEMPORARY TABLE account_topic (id BIGINT, branch STRING, balance BIGINT, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'upsert-kafka', 'topic' = 'accounts', 'properties.bootstrap.servers' = '127.0.0.1:9092',
  'key.format' = 'json', 'value.format' = 'json');

CREATE TABLE IF NOT EXISTS accounts (id BIGINT, branch STRING, balance BIGINT, PRIMARY KEY (id) NOT ENFORCED);
CREATE TABLE IF NOT EXISTS branches (
  branch STRING, accounts BIGINT, total BIGINT, richest BIGINT, PRIMARY KEY (branch) NOT ENFORCED);

SET 'execution.runtime-mode' = 'batch';

INSERT INTO accounts SELECT * FROM account_topic;

INSERT INTO branches
SELECT branch, COUNT(*), SUM(balance), MAX(balance) FROM accounts /*+ OPTIONS('streaming' = 'true') */ GROUP BY branch;

SELECT branch, streamed.total, (streamed.accounts, streamed.total, streamed.richest) = (n, batch.total, batch.richest) AS equal
FROM branches AS streamed
FULL JOIN (SELECT branch, COUNT(*) AS n, SUM(balance) AS total, MAX(balance) AS richest FROM accounts GROUP BY branch) AS batch
USING (branch)
ORDER BY branch;
