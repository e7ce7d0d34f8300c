# The heat example as Slurm jobs. Add your site's --account and --partition to the options.
#     tracelode study run examples/study/slurm.yaml
#     tracelode scaling examples/study/slurm-runs -o chart.svg
cores: [1, 2]
repeats: 2
variables:
  size: 1000
  steps: 400
launcher:
  name: slurm
  options: --time=5
prepare: mpicc -O2 {{here}}/heat.c -o heat
# Open MPI asks for the variables in a container. Other MPIs ignore them.
command: |
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  mpirun -n {{cores}} ./heat {{size}} {{steps}}
archive:
  exclude: heat
