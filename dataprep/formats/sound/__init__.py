"""Sound, as (time, channel), with its sample rate in the field."""
