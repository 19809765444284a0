from sparsedig.errors import collected_warnings
from sparsedig.execution import Runner
from sparsedig.inference.solving import solve
from sparsedig.inference.study import prepare
from sparsedig.network import *
from sparsedig.options import Options
from sparsedig.output import Network
from sparsedig.readers import read
from sparsedig.search import Search
def fit(data,k="auto",**kw):
    options=Options(k=k,**kw)
    with collected_warnings() as w, Runner(options.workers, options.progress, options.time_limit) as runner:
        study=prepare(read(data),options,runner)
        graphs=solve(study.scorer,study.choices,options,Search(runner,options.search,options.max_parents is not None or options.in_degree is not None))
        s=study.scorer
        b=tuple(Budget(g.edges,g.information,Certificate(g.upper_bound==g.information,g.upper_bound,g.exact_parents),tuple(Family(p.target,p.parents,p.value,{"bits":tuple(p.value-s.information(p.target,p.parents[:i]+p.parents[i+1:]) for i in range(len(p.parents)))}) for p in g.changes)) for g in graphs)
    return Network(study.recording.names,b)
