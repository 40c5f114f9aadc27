"""pl.tensor"""

from pypto.language.op import define

create_tensor = create = define(__name__, "create")
dim = define(__name__, "dim")
