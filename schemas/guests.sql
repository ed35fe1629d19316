-- The virtual machines that a host ran.

CREATE TABLE td_guest ( -- The thread of each virtual CPU of each guest
	name TEXT, -- The guest's name; NULL if only kvm_entry tells of it
	trace_id TEXT, -- In hex: the trace_id in the meta table of the guest's own trace, if one was recorded
	vcpu INTEGER, -- The CPU's number in the guest
	pid INTEGER -- The host's thread that runs it
);
