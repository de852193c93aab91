"""The staged strategy: a circuit of squarings, run stage by stage."""
