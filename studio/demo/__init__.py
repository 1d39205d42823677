"""The sample dairy database and its contracts, set up in a folder."""

from studio.demo.folder import prepare_demo
