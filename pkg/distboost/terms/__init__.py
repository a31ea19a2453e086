"""Terms: expressions in columns, with what training taught about them."""

from distboost.terms.base import AdditiveTerm, Term
from distboost.terms.syntax import Call, Chain, Name, Node, columns_of, ungrouped
from distboost.terms.variables import Factor, Number
