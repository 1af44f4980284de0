subdir('unit')
if get_option('fuzz')
  subdir('fuzz')
else
  subdir('programs')
endif
