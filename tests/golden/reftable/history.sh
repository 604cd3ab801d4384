# Four commits with fixed ids, in the current repository.
export GIT_AUTHOR_NAME=writer GIT_AUTHOR_EMAIL=writer@example.org GIT_AUTHOR_DATE='1700000000 +0000'
export GIT_COMMITTER_NAME=writer GIT_COMMITTER_EMAIL=writer@example.org GIT_COMMITTER_DATE='1700000000 +0000'
for step in 1 2 3 4; do
    printf 'module m;\nassign x = %s;\nassign y = 0;\nendmodule\n' $step > m.sv
    git add m.sv
    git commit -qm "Set x to $step"
done
git tag -a -m 'An annotated tag' v2 HEAD~2
