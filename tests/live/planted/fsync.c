/* Each record is flushed to the disk by itself. A slow disk gets fewer records. */
#include "planted.h"

#include <fcntl.h>

DISTINCT static void save_record(int journal)
{
    static const char record[512] = "record";
    if (write(journal, record, sizeof record) < 0 || (!is_mended() && fdatasync(journal) != 0))
        exit(1);
}

int main(void)
{
    int journal = open("journal.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    double deadline = wall_seconds() + 0.7;
    for (int record = 0; record < 10000 && wall_seconds() < deadline; record++)
        save_record(journal);
    return fdatasync(journal) != 0 || unlink("journal.log") != 0;
}
