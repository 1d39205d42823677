"""Problems in a contract: against the standard's schema, and of meaning. `run` has the slow-loading entry points."""

from studio.linter.problem import Problem
