-- A new job needs all the rides there have ever been. Kafka has only the last days', and the table city.rides, which
-- is loaded from the same topic, has the rest. The job reads the table, and then the topic from where the table ends.
USE city;

CREATE TEMPORARY TABLE all_rides (driver STRING, fare BIGINT) WITH (
  'connector' = 'kafka', 'topic' = 'rides', 'properties.bootstrap.servers' = '127.0.0.1:9092', 'format' = 'json',
  'scan.startup.mode' = 'history', 'scan.history.table' = 'city.rides');

CREATE TABLE IF NOT EXISTS earnings (driver STRING, rides BIGINT, total BIGINT, PRIMARY KEY (driver) NOT ENFORCED);

SET 'execution.checkpointing.interval' = '1s';

INSERT INTO earnings SELECT driver, COUNT(*), SUM(fare) FROM all_rides GROUP BY driver;
