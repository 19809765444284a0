def rank_edges(study, options, runner):
    raise NotImplementedError
