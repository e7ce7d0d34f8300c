# The heat example on this machine. It needs mpicc and mpirun.
#     tracelode study run examples/study/local.yaml
#     tracelode scaling examples/study/local-runs -o chart.svg
cores: [1, 2]
repeats: 2
variables:
  size: 1000
  steps: 400
prepare: mpicc -O2 {{here}}/heat.c -o heat
# Open MPI asks for the variables in a container, or with more ranks than cores. Other MPIs ignore them.
command: |
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  mpirun -n {{cores}} ./heat {{size}} {{steps}}
archive:
  exclude: heat
