# `rowen hook pre-tool`, which the agent waits for at every call. The script that pip writes for
# `rowen` imports more than the whole hook does, so this starts the Python on its first line.
program=$(command -v rowen) || exit 0
read -r python option <"$program"
case "$python $option" in
'#!/'*/python*' ' | '#!/'*/python*' -E')
    exec "${python#??}" $option -P -c 'from rowen.__main__ import main; main()' hook pre-tool
    ;;
esac
exec "$program" hook pre-tool
