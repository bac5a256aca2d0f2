-- A database's changes keep a table of open orders current, and that table's own changes go back out to Kafka.
CREATE DATABASE IF NOT EXISTS shop;
USE shop;

CREATE TEMPORARY TABLE order_changes (
  id BIGINT, customer STRING, status STRING, total DECIMAL(12, 2), PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'kafka', 'topic' = 'orders', 'properties.bootstrap.servers' = '127.0.0.1:9092',
  'scan.startup.mode' = 'earliest-offset', 'format' = 'debezium-json');

CREATE TABLE IF NOT EXISTS open_orders (id BIGINT, customer STRING, total DECIMAL(12, 2), PRIMARY KEY (id) NOT ENFORCED);

CREATE TEMPORARY TABLE open_order_changes (id BIGINT, customer STRING, total DECIMAL(12, 2)) WITH (
  'connector' = 'kafka', 'topic' = 'open-orders', 'properties.bootstrap.servers' = '127.0.0.1:9092',
  'format' = 'debezium-json', 'debezium-json.schema-include' = 'true');

SET 'execution.checkpointing.interval' = '1s';

EXECUTE STATEMENT SET BEGIN
  INSERT INTO open_orders SELECT id, customer, total FROM order_changes WHERE status = 'open';
  INSERT INTO open_order_changes SELECT * FROM open_orders /*+ OPTIONS('streaming' = 'true') */;
END;
