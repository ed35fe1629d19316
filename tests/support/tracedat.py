"""Writes trace.dat files with any content, for what no recording has.

    trace = Trace(cpus=2)
    trace.add(1000, 0, "sched_waking", common_pid=7, comm="sh", pid=9, prio=120, target_cpu=1)
    trace.gap(0, count=5)                        # the kernel lost 5 events before CPU 0's next one
    trace.define("demo", "hello", ["int n", "char name[8]", "__data_loc char[] path"])
    trace.add(2000, 0, "hello", n=-1, path="/x", buffer="other")
    trace.write(path)

Add each CPU's events in time order. A field that is left out is zero or empty. The events of KERNEL_EVENTS
need no define(); the file describes those that were used or defined.
"""

import ctypes
import re
import zlib
from collections import defaultdict, namedtuple

DATE, CPUSTAT, BUFFER, TRACECLOCK, UNAME, HOOK, OFFSET, CPUCOUNT, VERSION, PROCMAPS = range(1, 11)
TRACEID, TIME_SHIFT, GUEST, TSC2NSEC, STRINGS, HEADERS = range(11, 17)
LAST_BOOT_INFO = 24
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31

COMMON = ["unsigned short common_type", "unsigned char common_flags", "unsigned char common_preempt_count",
          "int common_pid"]
TASK = ["char comm[16]", "pid_t pid", "int prio"]
STATES = {1: "S", 2: "D", 4: "T", 8: "t", 16: "X", 32: "Z", 64: "P", 128: "I"}
KERNEL_EVENTS = {
    "sched/sched_switch": ["char prev_comm[16]", "pid_t prev_pid", "int prev_prio", "long prev_state",
                           "char next_comm[16]", "pid_t next_pid", "int next_prio"],
    "sched/sched_waking": [*TASK, "int target_cpu"],
    "sched/sched_wakeup": [*TASK, "int target_cpu"],
    "sched/sched_wakeup_new": [*TASK, "int target_cpu"],
    "sched/sched_migrate_task": [*TASK, "int orig_cpu", "int dest_cpu"],
    "sched/sched_process_fork": ["char parent_comm[16]", "pid_t parent_pid", "char child_comm[16]",
                                 "pid_t child_pid"],
    "sched/sched_process_exec": ["__data_loc char[] filename", "pid_t pid", "pid_t old_pid"],
    "sched/sched_process_exit": TASK,
    "sched/sched_process_free": TASK,
    "sched/sched_pi_setprio": ["char comm[16]", "pid_t pid", "int oldprio", "int newprio"],
    "task/task_newtask": ["pid_t pid", "char comm[16]", "unsigned long clone_flags", "short oom_score_adj"],
    "task/task_rename": ["pid_t pid", "char oldcomm[16]", "char newcomm[16]", "short oom_score_adj"],
    "irq/irq_handler_entry": ["int irq", "__data_loc char[] name"],
    "irq/irq_handler_exit": ["int irq", "int ret"],
    "irq/softirq_entry": ["unsigned int vec"],
    "irq/softirq_exit": ["unsigned int vec"],
    "raw_syscalls/sys_enter": ["long id", "unsigned long args[6]"],
    "raw_syscalls/sys_exit": ["long id", "long ret"],
    "ftrace/print": ["unsigned long ip", "char buf[]"],
    "ftrace/bprint": ["unsigned long ip", "const char * fmt", "u32 buf[]"],
    "ftrace/bputs": ["unsigned long ip", "const char * str"],
    "ftrace/kernel_stack": ["int size", "unsigned long caller[]"],
    "ftrace/user_stack": ["unsigned int tgid", "unsigned long caller[8]"],
}

Field = namedtuple("Field", "declaration name offset size width signed")
Event = namedtuple("Event", "id system name fields size format")
Gap = namedtuple("Gap", "count")


def switch_print_format(states=STATES, preempted=256):
    """The print format of sched_switch, which is where a trace names its task states."""
    table = ", ".join(f'{{ {bit:#x}, "{letter}" }}' for bit, letter in states.items())
    state = f"REC->prev_state & {preempted - 1}"
    return ('"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d '
            'next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, '
            f'({state}) ? __print_flags({state}, "|", {table}) : "R", '
            f'REC->prev_state & {preempted} ? "+" : "", REC->next_comm, REC->next_pid, REC->next_prio')


def zstd_compress(data):
    library = ctypes.CDLL("libzstd.so.1")
    packed = ctypes.create_string_buffer(len(data) + len(data) // 64 + 1024)
    size = library.ZSTD_compress(packed, ctypes.c_size_t(len(packed)), data, ctypes.c_size_t(len(data)), 1)
    return packed.raw[:size]


def encoded(text):
    return text.encode(errors="surrogateescape") if isinstance(text, str) else bytes(text)


def padded(data, multiple):
    return data + bytes(-len(data) % multiple)


class Trace:
    def __init__(self, cpus=1, version=7, compression="none", big_endian=False, long_size=8, page_size=4096,
                 clock="local", uname="Linux synthetic 6.1.0 x86_64"):
        self.cpus, self.version, self.compression = cpus, version, compression
        self.big_endian, self.long_size, self.page_size = big_endian, long_size, page_size
        self.recorder_long_size = long_size
        self.chunk_size = 10 * page_size
        self.clocks = {"": clock}  # by buffer
        self.page_sizes = {}  # of the instances that have their own
        self.events = {}
        self.streams = defaultdict(list)  # by buffer and CPU
        self.names, self.printk, self.kallsyms = {}, {}, ""  # by pid; by address; the text
        self.options = [(UNAME, encoded(uname) + b"\0")] if uname else []
        self.places = {}  # once written: by buffer and CPU, each stream's offset and size

    def number(self, value, size):
        return (value % (1 << 8 * size)).to_bytes(size, "big" if self.big_endian else "little")

    def sized(self, data, size):
        return self.number(len(encoded(data)), size) + encoded(data)

    def option(self, option_id, payload):
        """Text gets its NUL."""
        self.options.append((option_id, encoded(payload) + b"\0" * isinstance(payload, str)))

    def cpu_stat(self, cpu, overrun=0, dropped=0, events=1):
        self.option(CPUSTAT, f"CPU: {cpu}\nentries: 0\noverrun: {overrun}\ncommit overrun: 0\n"
                             f"dropped events: {dropped}\nread events: {events}\n")

    def width_of(self, kind):
        if "*" in kind or "cpumask_t" in kind or re.search(r"(?<!long )\blong\b(?! long)", kind):
            return self.long_size
        if bits := re.search(r"\b(?:__)?[us](8|16|32|64)\b", kind):
            return int(bits[1]) // 8
        return 8 if "long" in kind else 2 if "short" in kind else 1 if re.search("char|bool", kind) else 4

    def lay_out(self, declaration, offset):
        declaration, stated_size = (declaration, None) if isinstance(declaration, str) else declaration
        kind, name, brackets = re.fullmatch(r"(.*?) ?(\w+)((?:\[[^]]*\])*)", declaration).groups()
        width = self.width_of(kind) if stated_size is None or brackets else stated_size or 1
        size = 4 if "_loc " in kind else width
        alignment = min(size & -size, self.long_size)
        if stated_size is not None:
            size = stated_size
        elif brackets:
            size *= int(brackets[1:-1] or 0)
        signed = not re.search(r"unsigned|bool|\*|\b(__)?u\d", kind) and stated_size is None
        return Field(declaration, name, offset + -offset % alignment, size, width, signed)

    def define(self, system, name, fields, print_format=None, event_id=None, common=COMMON):
        """A field is its C declaration, or (declaration, size) for an unsigned one of that size."""
        laid_out, lines, end = [], [], 0
        for declaration in [*common, *fields]:
            field = self.lay_out(declaration, end)
            laid_out.append(field)
            lines.append(f"\tfield:{field.declaration};\toffset:{field.offset};\tsize:{field.size};"
                         f"\tsigned:{field.signed:d};\n")
            end = field.offset + field.size
        lines.insert(len(common), "\n")
        event_id = event_id or 100 + len(self.events)
        print_format = print_format or (switch_print_format() if name == "sched_switch" else '""')
        text = f"name: {name}\nID: {event_id}\nformat:\n{''.join(lines)}\nprint fmt: {print_format}\n"
        self.events[f"{system}/{name}"] = Event(event_id, system, name, laid_out, end, text)
        return self.events[f"{system}/{name}"]

    def event(self, name):
        """By "name" or "system/name"; one of KERNEL_EVENTS is defined on first use."""
        for key in [*self.events, *KERNEL_EVENTS]:
            if key == name or key.endswith("/" + name):
                return self.events.get(key) or self.define(*key.split("/"), KERNEL_EVENTS[key])
        raise KeyError(name)

    def value_bytes(self, field, value):
        if isinstance(value, int):
            return self.number(value, field.width)
        if isinstance(value, (list, tuple)):
            return b"".join(self.number(element, field.width) for element in value)
        return encoded(value) + b"\0" * isinstance(value, str)

    def add(self, ts, cpu, event, /, buffer="", **values):
        """A value is a number, a list of numbers, text or bytes."""
        event = event if isinstance(event, Event) else self.event(event)
        values["common_type"] = event.id
        record = bytearray(event.size)
        for field in event.fields:
            data = self.value_bytes(field, values.pop(field.name, b""))
            if "_loc " in field.declaration:
                base = field.offset + 4 if "__rel_loc" in field.declaration else 0
                locator = len(data) << 16 | len(record) - base
                record += data
                data = self.number(locator, 4)
            data = data[:field.size or None]
            record[field.offset:field.offset + len(data)] = data
        assert not values, f"{event.name} has no field {list(values)}"
        self.add_raw(ts, cpu, record, buffer)

    def add_raw(self, ts, cpu, record, buffer=""):
        self.stream(buffer, cpu).append((ts, padded(bytes(record), 4)))

    def gap(self, cpu, count=None, buffer=""):
        """The kernel lost events before this CPU's next one."""
        self.stream(buffer, cpu).append(Gap(count))

    def add_page(self, cpu, page, buffer=""):
        """A finished page: see page() and entry()."""
        self.stream(buffer, cpu).append(page)

    def stream(self, buffer, cpu):
        self.clocks.setdefault(buffer, self.clocks[""])
        return self.streams[buffer, cpu]

    def entry(self, kind, delta, data=b""):
        return self.number(kind << 27 | delta if self.big_endian else delta << 5 | kind, 4) + data

    def time_entry(self, kind, time):
        return self.entry(kind, time % (1 << 27), self.number(time >> 27, 4))

    def event_entry(self, delta, record):
        if delta >> 27:
            return self.time_entry(TIME_EXTEND, delta) + self.event_entry(0, record)
        if len(record) > 112:
            return self.entry(0, delta, self.number(len(record) + 4, 4) + record)
        return self.entry(len(record) // 4, delta, record)

    def page(self, ts, entries, gap=None, size=None):
        commit, count = len(entries), b""
        if gap:
            commit -= 1 << 31  # the kernel's flag is a negative int
            if gap.count is not None:
                commit, count = commit + (1 << 30), self.number(gap.count, self.long_size)
        page = self.number(ts, 8) + self.number(commit, self.long_size) + entries + count
        return padded(page, size or self.page_size)

    def pages(self, buffer, cpu):
        size = self.page_sizes.get(buffer, self.page_size)
        room = size - 8 - 2 * self.long_size
        pages, entries, gap, start, last = [], b"", None, 0, 0
        for item in [*self.streams.get((buffer, cpu), []), b""]:
            is_event = type(item) is tuple
            entry = self.event_entry(item[0] - last, item[1]) if is_event and item[0] >= last else None
            if entries and (not entry or len(entries) + len(entry) > room):
                pages.append(self.page(start, entries, gap, size))
                entries, gap = b"", None
            if isinstance(item, Gap):
                gap = item
            elif not is_event:
                pages.append(item)
            elif entries:
                entries, last = entries + entry, item[0]
            else:
                entries, start, last = self.event_entry(0, item[1]), item[0], item[0]
        return b"".join(pages)

    def blocks(self):
        """The six blocks of metadata, in the order of their ids."""
        start = 8 + self.long_size
        page = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_size};\tsigned:1;\n"
                "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                f"\tfield: char data;\toffset:{start};\tsize:{self.page_size - start};\tsigned:1;\n")
        formats = defaultdict(list)
        for event in self.events.values():
            formats[event.system].append(self.sized(event.format, 8))
        ftrace = formats.pop("ftrace", [])
        systems = [encoded(system) + b"\0" + self.counted(texts) for system, texts in formats.items()]
        escapes = str.maketrans({"\n": "\\n", "\t": "\\t", '"': '\\"'})
        printk = "".join(f'{addr:#x} : "{text.translate(escapes)}"\n' for addr, text in self.printk.items())
        names = b"".join(b"%d %s\n" % (pid, encoded(name)) for pid, name in self.names.items())
        return [b"header_page\0" + self.sized(page, 8) + b"header_event\0" + self.sized("# entry\n", 8),
                self.counted(ftrace), self.counted(systems), self.sized(self.kallsyms, 4),
                self.sized(printk, 4), self.sized(names, 8)]

    def counted(self, items):
        return self.number(len(items), 4) + b"".join(items)

    def option_list(self, options):
        return b"".join(self.number(option_id, 2) + self.sized(payload, 4) for option_id, payload in options)

    def place_streams(self, out, buffer, pack):
        for cpu in range(self.cpus):
            data = self.pages(buffer, cpu)
            if data:
                out += bytes(-len(out) % self.page_size)
                data = pack(data)
            self.places[buffer, cpu] = len(out), len(data)
            out += data
        return [self.places[buffer, cpu] for cpu in range(self.cpus)]

    def write_v6(self, out):
        out += b"".join(self.blocks()) + self.number(self.cpus, 4) + b"options  \0"
        out += self.option_list([*self.options, (TRACECLOCK, b"")])
        links = {}
        for buffer in list(self.clocks)[1:]:
            links[buffer] = len(out) + 6
            out += self.option_list([(BUFFER, bytes(8) + encoded(buffer) + b"\0")])
        out += bytes(2)
        for buffer, clock in self.clocks.items():
            if buffer:
                out[links[buffer]:links[buffer] + 8] = self.number(len(out), 8)
            table = len(out) + 10
            out += b"flyrecord\0" + bytes(16 * self.cpus) + self.sized(f"[{clock}]\n", 8)
            places = self.place_streams(out, buffer, bytes)
            out[table:table + 16 * self.cpus] = b"".join(self.number(n, 8) for pair in places for n in pair)

    def compressed(self, data):
        packed = zlib.compress(data) if self.compression == "zlib" else zstd_compress(data)
        return self.number(len(packed), 4) + self.number(len(data), 4) + packed

    def chunks(self, data):
        step = self.chunk_size
        return self.counted([self.compressed(data[at:at + step]) for at in range(0, len(data), step)])

    def section(self, section_id, content, is_compressed=False):
        return self.number(section_id, 2) + self.number(is_compressed, 2) + bytes(4) + self.sized(content, 8)

    def link_options(self, out, options):
        """The last 8 bytes of each options section point at the next."""
        out[self.link:self.link + 8] = self.number(len(out), 8)
        out += self.section(0, self.option_list([*options, (0, bytes(8))]))
        self.link = len(out) - 8

    def write_v7(self, out):
        packs = self.compression != "none"
        out += encoded(self.compression) + b"\0\0" + bytes(8)
        self.link = len(out) - 8
        options = [*self.options, (TRACECLOCK, f"[{self.clocks['']}]\n\0"),
                   (CPUCOUNT, self.number(self.cpus, 4))]
        for section_id, block in enumerate(self.blocks(), HEADERS):
            options.append((section_id, self.number(len(out), 8)))
            out += self.section(section_id, self.compressed(block) if packs else block, packs)
        self.link_options(out, options)
        for buffer, clock in self.clocks.items():
            start = len(out)
            out += self.section(BUFFER, b"", packs)
            places = self.place_streams(out, buffer, self.chunks if packs else bytes)
            out[start + 8:start + 16] = self.number(len(out) - start - 16, 8)
            table = [self.number(cpu, 4) + self.number(offset, 8) + self.number(size, 8)
                     for cpu, (offset, size) in enumerate(places) if size]
            head = self.number(start, 8) + encoded(f"{buffer}\0{clock}\0")
            page_size = self.number(self.page_sizes.get(buffer, self.page_size), 4)
            self.link_options(out, [(BUFFER, head + page_size + self.counted(table))])
        out += self.section(STRINGS, b"section\0")

    def to_bytes(self):
        out = bytearray(b"\x17\x08\x44tracing%d\0" % self.version)
        out += bytes([self.big_endian, self.recorder_long_size]) + self.number(self.page_size, 4)
        (self.write_v6 if self.version == 6 else self.write_v7)(out)
        return bytes(out)

    def write(self, path):
        with open(path, "wb") as file:
            file.write(self.to_bytes())
        return path
