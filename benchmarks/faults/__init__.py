"""Kill the service's processes under load, and check that it kept its promises."""
