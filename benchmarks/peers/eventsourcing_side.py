"""eventsourcing's side: one aggregate on SQLite, with its default mapper and no snapshots."""

import sys
from uuid import NAMESPACE_URL, uuid5

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate

from benchmarks import work

ID = uuid5(NAMESPACE_URL, "bench")


class Study(Aggregate):
    def __init__(self):
        self.defects = {}

    @staticmethod
    def create_id():
        return ID

    class DefectReported(Aggregate.Event):
        defect: str
        title: str
        shown_by: str
        found_by: str

        def apply(self, study):
            study.defects[self.defect] = self


def append(application, events):
    """Events go straight to the store, which is faster than triggering them on the aggregate."""
    application.save(Study())
    number, kind = 0, Study.DefectReported
    for batch in work.event_batches(events):
        now = kind.create_timestamp()
        application.events.put([kind(ID, n + 1, now, f"D{n}", *texts) for n, texts in enumerate(batch, number + 1)])
        number += len(batch)
    return application.recorder.max_notification_id() - 1


def read(application, events):
    return len(application.repository.get(ID).defects)


if __name__ == "__main__":
    opened = Application(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": "events.sqlite"})
    print(globals()[sys.argv[1]](opened, int(sys.argv[2])))
