# Static where possible, so that no loader adds events of its own after an exec.
foreach name, link_args : {'files': ['-static'], 'sockets': ['-static'], 'tasks': []}
  executable(
    name,
    [name + '.c', 'expect.c'],
    link_args: link_args,
    pie: false,
    override_options: ['b_lto=false'],
  )
endforeach
