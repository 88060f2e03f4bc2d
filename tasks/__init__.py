"""The steps of the flows, one subpackage per flow."""
