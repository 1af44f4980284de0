// The names of the kernel's flags and constants.
#pragma once

#include "event/schema.h"

extern const struct st_value_map st_open_names, st_protection_names, st_map_names, st_message_names,
	st_unlink_names, st_rename_names, st_close_names, st_allocate_names, st_access_names,
	st_flock_names, st_lock_command_names, st_lock_type_names, st_ioctl_names, st_advice_names,
	st_shutdown_names, st_signal_names;
