-- From raw clicks in Kafka to refined ones to counts by the minute, in one process. It runs until it is stopped.
CREATE DATABASE IF NOT EXISTS web;
USE web;

CREATE TEMPORARY TABLE click_topic (user_id BIGINT, path STRING, ms INT, ts TIMESTAMP(3)) WITH (
  'connector' = 'kafka', 'topic' = 'clicks', 'properties.bootstrap.servers' = '127.0.0.1:9092',
  'scan.startup.mode' = 'earliest-offset', 'format' = 'json');

CREATE TABLE IF NOT EXISTS sections AS FROM (VALUES ('/', 'home'), ('/cart', 'shop'), ('/pay', 'shop')) t(path, section);
CREATE TABLE IF NOT EXISTS raw (user_id BIGINT, path STRING, ms INT, ts TIMESTAMP(3)) PARTITIONED BY (day(ts));
CREATE TABLE IF NOT EXISTS refined (user_id BIGINT, section STRING, ms INT, ts TIMESTAMP(3));
CREATE TABLE IF NOT EXISTS per_minute (
  starts TIMESTAMP(3), section STRING, clicks BIGINT, slowest INT, PRIMARY KEY (starts, section) NOT ENFORCED);

SET 'execution.checkpointing.interval' = '1s';

EXECUTE STATEMENT SET BEGIN
  INSERT INTO raw SELECT * FROM click_topic;

  INSERT INTO refined
  SELECT r.user_id, coalesce(s.section, 'other'), r.ms, r.ts
  FROM raw /*+ OPTIONS('streaming' = 'true') */ AS r LEFT JOIN sections AS s ON s.path = lower(r.path)
  WHERE r.user_id IS NOT NULL;

  INSERT INTO per_minute
  SELECT TUMBLE_START(ts, INTERVAL '1' MINUTE), section, COUNT(*), MAX(ms)
  FROM refined /*+ OPTIONS('streaming' = 'true') */
  GROUP BY TUMBLE(ts, INTERVAL '1' MINUTE), section;
END;
