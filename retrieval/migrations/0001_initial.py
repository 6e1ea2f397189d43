import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Blob',
            fields=[
                ('digest', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('width', models.PositiveIntegerField()),
                ('height', models.PositiveIntegerField()),
                ('size', models.PositiveBigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='ImageHost',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('address', models.CharField(max_length=260, unique=True)),
            ],
            options={
                'ordering': ['address'],
            },
        ),
        migrations.CreateModel(
            name='Collection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('description', models.TextField(blank=True, max_length=2000)),
                ('image_count', models.PositiveIntegerField(default=0, editable=False)),
                ('created', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('owners', models.ManyToManyField(blank=True, related_name='owned_collections', to=settings.AUTH_USER_MODEL)),
                ('readers', models.ManyToManyField(blank=True, related_name='shared_collections', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Image',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=500)),
                ('blob', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='images', to='retrieval.blob')),
                ('collection', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='images', to='retrieval.collection')),
            ],
        ),
        migrations.CreateModel(
            name='Index',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('descriptor', models.CharField(max_length=100)),
                ('version', models.PositiveIntegerField(help_text='Raised by each new fit or import.')),
                ('recipe', models.JSONField(help_text="The descriptor's version and parameters. A change means a rebuild.")),
                ('fit_key', models.CharField(help_text="The name of this version's folder.", max_length=40)),
                ('fitted_on', models.PositiveIntegerField(help_text='The size of the collection at the fit.')),
                ('last_image', models.PositiveBigIntegerField()),
                ('image_count', models.PositiveIntegerField()),
                ('size', models.PositiveBigIntegerField(default=0, help_text='Bytes of vectors.')),
                ('updated', models.DateTimeField(auto_now=True)),
                ('collection', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='indexes', to='retrieval.collection')),
            ],
            options={
                'verbose_name_plural': 'indexes',
                'ordering': ['descriptor'],
            },
        ),
        migrations.CreateModel(
            name='Fit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('distance', models.CharField(max_length=100)),
                ('tolerance', models.FloatField()),
                ('criterion', models.CharField(max_length=20)),
                ('version', models.CharField(help_text='Of index and distance. A change means a new fit.', max_length=200)),
                ('base', models.CharField(max_length=30)),
                ('weight', models.FloatField()),
                ('t_error', models.FloatField()),
                ('intrinsic_dimensionality', models.FloatField()),
                ('ball_overlap', models.FloatField()),
                ('trials', models.JSONField(help_text='On held-out queries, for rising numbers of neighbours.')),
                ('index', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='fits', to='retrieval.index')),
            ],
            options={
                'ordering': ['tolerance'],
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(help_text="The handler's dotted path.", max_length=200)),
                ('title', models.TextField()),
                ('params', models.JSONField(default=dict)),
                ('queue', models.CharField(max_length=10)),
                ('scope', models.CharField(blank=True, help_text='Whose page lists it, such as study:3.', max_length=40)),
                ('key', models.CharField(blank=True, help_text='Requests with one key share a job.', max_length=200)),
                ('turn', models.PositiveIntegerField(default=0, help_text="A batch's place among its siblings.")),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('waiting', 'Waiting'), ('done', 'Done'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='queued', max_length=10)),
                ('attempt', models.PositiveIntegerField(default=0, help_text='Only the latest attempt may write.')),
                ('interruptions', models.PositiveIntegerField(default=0)),
                ('done', models.PositiveBigIntegerField(default=0)),
                ('total', models.PositiveBigIntegerField(default=0)),
                ('result', models.JSONField(blank=True, default=dict)),
                ('error', models.TextField(blank=True)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('due', models.DateTimeField(default=django.utils.timezone.now)),
                ('sent', models.DateTimeField(blank=True, null=True)),
                ('started', models.DateTimeField(blank=True, null=True)),
                ('lease_ends', models.DateTimeField(blank=True, null=True)),
                ('finished', models.DateTimeField(blank=True, null=True)),
                ('owner', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, to=settings.AUTH_USER_MODEL)),
                ('parent', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='batches', to='retrieval.job')),
                ('waits_for', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='waiters', to='retrieval.job')),
            ],
        ),
        migrations.CreateModel(
            name='Keyword',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.CharField(max_length=200)),
                ('source', models.CharField(choices=[('folder', 'Folder names'), ('embedded', 'Metadata in the files'), ('table', 'CSV files')], max_length=10)),
                ('collection', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='keywords', to='retrieval.collection')),
                ('image', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='keywords', to='retrieval.image')),
            ],
        ),
        migrations.AddIndex(
            model_name='image',
            index=models.Index(fields=['collection', 'blob'], name='retrieval_i_collect_c42cb1_idx'),
        ),
        migrations.AddConstraint(
            model_name='image',
            constraint=models.UniqueConstraint(fields=('collection', 'name'), name='image_name_once'),
        ),
        migrations.AddConstraint(
            model_name='index',
            constraint=models.UniqueConstraint(fields=('collection', 'descriptor'), name='index_once'),
        ),
        migrations.AddConstraint(
            model_name='fit',
            constraint=models.UniqueConstraint(fields=('index', 'distance', 'tolerance', 'criterion'), name='fit_once'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['state', 'queue', 'turn'], name='retrieval_j_state_48bbd6_idx'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['parent', 'state'], name='retrieval_j_parent__8f33f5_idx'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['scope', 'state'], name='retrieval_j_scope_6fdc06_idx'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=models.Q(('state__in', ['queued', 'running', 'waiting', 'done', 'failed', 'cancelled'])), name='job_state_known'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(condition=models.Q(('attempt', 0), ('state', 'queued'), models.Q(('key', ''), _negated=True)), fields=('key',), name='job_key_unstarted_once'),
        ),
        migrations.AddConstraint(
            model_name='keyword',
            constraint=models.UniqueConstraint(fields=('collection', 'text', 'image', 'source'), name='keyword_once'),
        ),
    ]
