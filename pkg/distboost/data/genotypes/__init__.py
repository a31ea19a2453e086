"""Genotypes from PLINK files: .bed, .bim and .fam, or .pgen, .pvar and .psam.

Files
-----

- Each fileset of several must have the people of the first, in any order.
- Of a .pgen file, the hard calls of the first ALT allele are read, and not the dosages. A .pvar.zst
  file must be unpacked first.
- A .bed or .pgen file of the wrong size or kind is an error that names it.
- Further columns of the .fam and .bim files are ignored, as are the .fam file's phenotypes. The
  .bim file may lack centimorgans.
- A variant whose ID is ``.`` or repeated is named ``chromosome:position:allele:allele``, and a
  further copy gets ``#2``. In ``variants=``, a repeated ID stands for all its lines.
- A variant at a negative position is skipped, as in PLINK, unless it is asked for.

People
------

- Sample IDs are in the column ``IID``, with ``FID`` if there is one; either may have a leading
  ``#``. Repeated ones are an error. The phenotypes keep their order, and people without any are
  skipped. People of family 0 are unrelated.
- Phenotypes of -9, ``NA``, ``nan`` or ``NONE`` are missing, as in PLINK.
- A binomial family reads a response of 1 and 2 as control and case, and 0 beside them as missing.
  In a column named like ``PHENO1``, that 0 is missing for any use. Zeros that outnumber the rest,
  or the 2s tenfold, may be controls, and are an error.

Genotype columns
----------------

``model.spec.variants`` maps each to its chromosome and position. Arithmetic on one gives floats.

Frames joined by ``pd.concat``, and the parts of a Parquet folder, are recounted to the first one's
allele. Joining takes A/T and C/G variants to be on one strand. A model refuses a column that joins
different variants.

Parquet, Feather, Arrow and Polars 2 hold these columns as the extension type
``distboost.genotype``. To compute with one in Polars, use ``pl.col("rs1").ext.storage()``. Polars 1
from 1.36 on, and pandas without distboost, read them as plain ``Int8``. For an older Polars,
convert them with ``astype("Int8")`` first.

Missing calls
-------------

A missing call takes the variant's weighted mean over the training rows, in prediction too, and the
summary counts them. So does -127 in a plain int8 column of 0, 1 and 2, as bed-reader gives. A
variant that any term transforms or treats as a factor, as in ``C(rs1)``, drops the rows where it is
missing. Trees route missing calls as they do any missing feature.

Variants in another file
------------------------

A variant is its position and its two alleles, whatever its ID.

- Another name of the chromosome, such as ``23`` or ``chrX`` for ``X``, makes no difference.
- Of a variant that is split into a line for each allele, the line with the model's is read.
- A variant that is listed twice is an error if the calls differ.
- Other alleles, or the same ID at another position, are an error. So are the other strand's, such
  as T/C for A/G, whatever ``strand`` is; ``plink --flip`` turns them.
- If most rs numbers are at other positions, as on another genome build, they are matched by rs
  number and alleles, with a warning.
- An insertion or deletion with its alleles swapped is recounted if its name is the same, and is
  otherwise an error.
- The strand of an A/T or C/G variant is judged by its frequency in the whole file. It stays in
  doubt at frequencies from about 0.4 to 0.6.

A frame that was read without ``variants=result`` is recounted in prediction. The other allele is an
error instead for an A/T, C/G or indel variant, and in a single row taken as a Series. Plain
numbers, as in an array or a dict, name no allele and are taken to count the model's. So are those
of a Series from a frame that has lost its ``attrs``, as in a merge; ``data.iloc[[0]]`` always keeps
the alleles.
"""
