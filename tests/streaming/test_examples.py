"""The scripts of examples/, each killed while it works."""

import json
import random
from collections import defaultdict
from datetime import UTC, datetime

from support.calve import ROOT
from support.streaming import Script, checkpoint_rows, event, ordered, records_taken, table


def example(name, kafka, topics):
    """Only the broker and the topics' names are changed. Small checkpoints give a kill something to fall between."""
    text = (ROOT / "examples" / name).read_text().replace("127.0.0.1:9092", kafka.address)
    for written, real in topics.items():
        assert f"'topic' = '{written}'" in text
        text = text.replace(f"'topic' = '{written}'", f"'topic' = '{real}'")
    return checkpoint_rows(40) + text


def grouped(pairs, *aggregates):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return ordered((*key, *(aggregate(values) for aggregate in aggregates)) for key, values in groups.items())


def test_pipeline(calve, kafka):
    dice = random.Random(1)
    sections = {"/": "home", "/cart": "shop", "/PAY": "shop", "/about": "other"}
    clicks = [
        {
            "user_id": dice.choice([None, *range(9)]),
            "path": dice.choice(list(sections)),
            "ms": dice.randrange(5000),
            "ts": f"2026-03-01 10:0{dice.randrange(5)}:{dice.randrange(60):02}.250",
        }
        for _ in range(900)
    ]
    topic = kafka.topic(3)
    script = Script(calve, example("pipeline.sql", kafka, {"clicks": topic}))
    for part, name in enumerate(["web.raw", "web.refined", "web.per_minute"]):
        before = records_taken(calve, name)
        kafka.produce(topic, clicks[300 * part :][:300])
        script.kill_and_restart_after(name, before + 1)

    known = [click for click in clicks if click["user_id"] is not None]
    keyed = (((c["ts"][:16].replace(" ", "T") + ":00.000000", sections[c["path"]]), c["ms"]) for c in known)
    script.wait_for_table("web.per_minute", grouped(keyed, len, max))
    script.wait_for_records("web.raw", len(clicks))
    script.stop()
    assert calve.count("web.raw") == len(clicks)
    assert calve.count("web.refined") == len(known)
    assert sum(calve.pyiceberg("web.per_minute").scan().to_arrow()["clicks"].to_pylist()) == len(known)


def test_cdc(calve, kafka):
    dice = random.Random(2)
    orders, events = {}, []
    for _ in range(600):
        key = dice.randrange(60)
        new = {"id": key, "customer": f"c{dice.randrange(9)}", "status": dice.choice(["open", "open", "paid"])}
        new |= {"total": f"{dice.randrange(900)}.50"}
        old = orders.pop(key, None)
        if old is None or dice.random() < 0.8:
            orders[key] = new
        events.append(event(old, orders.get(key)))
    source, out = kafka.topic(), kafka.topic()
    script = Script(calve, example("cdc.sql", kafka, {"orders": source, "open-orders": out}))
    kafka.produce(source, events[:300])
    script.kill_and_restart_after("shop.open_orders", 1)
    script.wait_for(lambda: kafka.end_offset(out) > 0)
    kafka.produce(source, events[300:])
    script.kill_and_restart_after("shop.open_orders", 301)
    script.wait_for_records("shop.open_orders", len(events))
    expected = ordered((o["id"], o["customer"], o["total"]) for o in orders.values() if o["status"] == "open")
    assert table(calve, "shop.open_orders") == expected

    def published():
        """Each change must find the row that it says it changes, so none can be lost or come twice."""
        rows = {}
        for message in filter(lambda message: message.value(), kafka.consume(out)):
            change = json.loads(message.value())["payload"]
            key = (change["before"] or change["after"])["id"]
            assert rows.pop(key, None) == change["before"]
            rows |= {key: change["after"]} if change["after"] else {}
        return ordered((row["id"], row["customer"]) for row in rows.values())

    script.wait_for(lambda: published() == [row[:2] for row in expected])
    script.stop()


def test_stream_and_batch(calve, kafka):
    dice = random.Random(3)
    topic, accounts = kafka.topic(), {}
    text = example("stream_and_batch.sql", kafka, {"accounts": topic})
    for name in ["bank.accounts", "bank.branches", "bank.branches"]:
        keys, values = [], []
        for _ in range(300):
            key = dice.randrange(200)
            accounts[key] = {"id": key, "branch": f"b{dice.randrange(6)}", "balance": dice.randrange(10**6)}
            if dice.random() < 0.2:
                del accounts[key]
            keys.append({"id": key})
            values.append(accounts.get(key))
        kafka.produce(topic, values, keys=keys)
        before = records_taken(calve, name)
        script = Script(calve, text)
        script.wait_for_records(name, before + 1)
        script.kill()

        pairs = [((account["branch"],), account["balance"]) for account in accounts.values()]
        compared = [tuple(row.values()) for row in calve.json("sql", "-c", text)]
        assert compared == grouped(pairs, sum, lambda _: True)
        assert table(calve, "bank.branches") == grouped(pairs, len, sum, max)


def test_bootstrap(calve, kafka):
    dice = random.Random(4)
    rides = [{"driver": f"d{dice.randrange(20)}", "fare": dice.randrange(100)} for _ in range(4000)]
    topic = kafka.topic(2)

    def archive(part):
        for partition in (0, 1):
            kafka.produce(topic, part[partition::2], partition=partition)
        calve.run("ingest", kafka.url(topic), "city.rides")

    archive(rides[:3000])
    kafka.delete_records(topic, 1400, 0)
    kafka.delete_records(topic, 1500, 1)
    kafka.produce(topic, rides[3000:3200])

    script = Script(calve, example("bootstrap.sql", kafka, {"rides": topic}))
    script.wait_for_records("city.earnings", 1)
    script.kill()
    assert records_taken(calve, "city.earnings") < 3000, "the kill was to fall within the history"
    # The table moves on, and the job must stay with the snapshot that it began.
    archive(rides[3200:3600])
    script.start()
    script.kill_and_restart_after("city.earnings", 3001)
    kafka.produce(topic, rides[3600:])
    script.wait_for_records("city.earnings", len(rides))
    script.stop()
    assert table(calve, "city.earnings") == grouped((((r["driver"],), r["fare"]) for r in rides), len, sum)
    assert list(calve.pyiceberg("city.rides").refs()) == ["main"]


def test_correction(calve, kafka):
    dice = random.Random(5)
    topic, payments = kafka.topic(), []

    def pay(day, hour, count, sent=None):
        when = datetime(2026, 3, day, hour, tzinfo=UTC)
        new = [{"amount": dice.randrange(100), "ts": when.strftime("%F %T")} for _ in range(count)]
        kafka.produce(topic, new, timestamp=int((sent or when).timestamp() * 1000))
        payments.extend(new)

    def truth():
        return grouped((((payment["ts"][:10],), payment["amount"]) for payment in payments), len, sum)

    for day, hour in [(1, 9), (2, 9), (2, 15), (3, 9)]:
        pay(day, hour, 150)
    script = Script(calve, example("correction.sql", kafka, {"payments": topic}))
    script.kill_and_restart_after("pay.payments", 1)
    script.kill_and_restart_after("pay.daily", 1)
    script.wait_for_table("pay.daily", truth())
    wrong = [s for s in calve.pyiceberg("pay.daily").snapshots() if s.summary["calve.stream"]][-1]
    assert sum(row["payments"] for row in calve.rows("pay.daily", "--snapshot", wrong.snapshot_id)) == 300

    # Latecomers are added to the corrected days.
    pay(1, 20, 150, sent=datetime(2026, 3, 3, 10, tzinfo=UTC))
    pay(3, 11, 150)
    script.kill_and_restart_after("pay.daily", 301)
    script.wait_for(lambda: script.log.count("resumes") == 4)
    script.stop()
    assert table(calve, "pay.daily") == truth()
    assert calve.count("pay.payments") == len(payments)
