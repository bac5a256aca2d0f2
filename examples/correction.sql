-- The live totals were started at noon on 2 March, so that day's are too low and the day before is missing. The table
-- of all payments has the truth. Both jobs catch up, the two days are put right, and the jobs go on from there.
CREATE DATABASE IF NOT EXISTS pay;
USE pay;

CREATE TEMPORARY TABLE payment_topic (amount BIGINT, ts TIMESTAMP(3)) WITH (
  'connector' = 'kafka', 'topic' = 'payments', 'properties.bootstrap.servers' = '127.0.0.1:9092', 'format' = 'json');
CREATE TEMPORARY TABLE since_noon WITH (
  'scan.startup.mode' = 'timestamp', 'scan.startup.timestamp-millis' = '1772452800000') LIKE payment_topic;

CREATE TABLE IF NOT EXISTS payments (amount BIGINT, ts TIMESTAMP(3));
CREATE TABLE IF NOT EXISTS daily (dt DATE, payments BIGINT, total BIGINT, PRIMARY KEY (dt) NOT ENFORCED);

SET 'execution.runtime-mode' = 'batch';
INSERT INTO payments SELECT * FROM payment_topic;
INSERT INTO daily SELECT CAST(ts AS DATE) AS dt, COUNT(*), SUM(amount) FROM since_noon GROUP BY dt;

MERGE INTO daily
USING (SELECT CAST(ts AS DATE) AS dt, COUNT(*) AS n, SUM(amount) AS total
       FROM payments WHERE ts < TIMESTAMP '2026-03-03 00:00:00' GROUP BY dt) AS truth
ON daily.dt = truth.dt
WHEN MATCHED THEN UPDATE SET payments = truth.n, total = truth.total
WHEN NOT MATCHED THEN INSERT (dt, payments, total) VALUES (truth.dt, truth.n, truth.total);

SET 'execution.runtime-mode' = 'streaming';
SET 'execution.checkpointing.interval' = '1s';
EXECUTE STATEMENT SET BEGIN
  INSERT INTO payments SELECT * FROM payment_topic;
  INSERT INTO daily SELECT CAST(ts AS DATE) AS dt, COUNT(*), SUM(amount) FROM since_noon GROUP BY dt;
END;
