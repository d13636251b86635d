"""Work out every homework's dates from the day of its announcement.

`python homework_schedule.py FILE` prints the schedule in FILE.
"""

import re
import sys
import tomllib
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


@dataclass
class Homework:
    number: int
    title: str
    announced: date
    zone: ZoneInfo

    @property
    def name(self) -> str:
        return f"Homework {self.number}: {self.title}".removesuffix(": ")

    @property
    def due(self) -> datetime:
        return self.morning(days_after_announcement=7)

    def morning(self, days_after_announcement: int) -> datetime:
        day = self.announced + timedelta(days_after_announcement)
        return datetime.combine(day, time(10), self.zone)

    def after_due(self, hours: int) -> datetime:
        """Hours that really pass, so a change of clocks counts."""
        moment = self.due.astimezone(UTC) + timedelta(hours=hours)
        return moment.astimezone(self.zone)

    def times(self) -> dict[str, datetime]:
        worthless = self.after_due(72)
        return {
            "Due": self.due,
            "Full bonus until": self.after_due(-72),
            "Questions until": self.after_due(-24),
            "Worth 0 from": worthless,
            "Grading starts": max(self.morning(10), worthless),
        }


@dataclass
class Schedule:
    zone: ZoneInfo
    contact: str
    is_example: bool
    homeworks: list[Homework]

    def deadlines(self) -> list[dict[str, str]]:
        """What the site's scripts need to know."""
        return [
            {"name": homework.name, "due": homework.due.isoformat()}
            for homework in self.homeworks
        ]

    def rows(self) -> dict[str, dict[str, str]]:
        return {
            homework.name: {"Announced": f"{homework.announced:%a %d %b %Y}"}
            | {
                label: f"{moment:%a %d %b %H:%M}"
                for label, moment in homework.times().items()
            }
            for homework in self.homeworks
        }

    def calendar(self) -> bytes:
        import icalendar  # here, so that students need not install it

        feed = icalendar.Calendar()
        feed.add("prodid", "-//Machine learning course//Homework//EN")
        feed.add("version", "2.0")
        feed.add("x-wr-calname", "Machine learning homework")
        rows = self.rows()
        for homework in self.homeworks:
            details = rows[homework.name].items()
            lines = [f"{label}: {text}" for label, text in details]
            event = icalendar.Event()
            # With a steady uid, calendars move an event and do not add one.
            year = homework.announced.year
            event.add("uid", f"{year}-{homework.number}-{self.contact}")
            event.add("dtstamp", homework.morning(0).astimezone(UTC))
            event.add("dtstart", homework.due.astimezone(UTC))
            event.add("summary", f"Due: {homework.name}")
            event.add("description", "\n".join([*lines, f"({self.zone})"]))
            feed.add_component(event)
        return bytes(feed.to_ical())


def load_schedule(path: str) -> Schedule:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        return parse_schedule(tomllib.loads(text))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def parse_schedule(data: dict[str, Any]) -> Schedule:
    check_keys(data, ["time_zone", "contact"], ["example", "homework"], "")
    try:
        zone = ZoneInfo(str(data["time_zone"]))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"time_zone {data['time_zone']!r} is no name like 'Europe/Berlin'"
        ) from None
    contact = str(data["contact"])
    if not re.fullmatch(r"[\w.+'-]+@[\w-]+(\.[\w-]+)+", contact):
        raise ValueError(f"contact {contact!r} is no email address")
    if not isinstance(data.get("example", False), bool):
        raise ValueError("example must be true or false, without quotes")
    entries = data.get("homework", [])
    if not isinstance(entries, list):
        raise ValueError("start each homework with [[homework]]")
    homeworks: list[Homework] = []
    for position, entry in enumerate(entries, 1):
        where = f"[[homework]] number {position}: "
        homework = parse_homework(entry, zone, where)
        if homework.number in [other.number for other in homeworks]:
            raise ValueError(f"{where}id {homework.number} is used twice")
        homeworks.append(homework)
    homeworks.sort(key=lambda homework: homework.announced)
    return Schedule(zone, contact, data.get("example", False), homeworks)


def parse_homework(entry: Any, zone: ZoneInfo, where: str) -> Homework:
    check_keys(entry, ["id", "announced"], ["title"], where)
    if not str(entry["id"]).isdecimal():
        raise ValueError(f"{where}id {entry['id']!r} is no whole number")
    try:
        announced = date.fromisoformat(str(entry["announced"]))
    except ValueError:
        raise ValueError(
            f"{where}announced is {entry['announced']}; "
            "write a day as year-month-day, such as 2027-06-16"
        ) from None
    title = str(entry.get("title", ""))
    return Homework(int(entry["id"]), title, announced, zone)


def check_keys(
    table: Any, required: list[str], optional: list[str], where: str
) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"{where}start each homework with [[homework]]")
    for key in table:
        if key not in required + optional:
            known = ", ".join(required + optional)
            raise ValueError(f"{where}unknown key {key!r}; use {known}")
    for key in required:
        if key not in table:
            raise ValueError(f"{where}{key} is missing")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        print(__doc__)
    for file in sys.argv[1:]:
        for name, row in load_schedule(file).rows().items():
            print(name)
            for label, text in row.items():
                print(f"  {label}: {text}")
