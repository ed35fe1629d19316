-- The names that events' print formats give to values.

CREATE TABLE td_field_name ( -- The names that an event's print format gives to the values of a field
	type_id INTEGER NOT NULL, -- See event_type.id
	field TEXT NOT NULL, -- The field, such as vec
	value INTEGER NOT NULL, -- A value of the field, or the bits of a flag
	name TEXT, -- Its name, such as NET_RX or GFP_KERNEL
	is_flag INTEGER NOT NULL, -- 1 if the name holds wherever all of these bits are set
	PRIMARY KEY (type_id, field, value, is_flag)
) WITHOUT ROWID;
