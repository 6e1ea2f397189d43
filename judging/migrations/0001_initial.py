import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import judging.constraints
import judging.judgments.models
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('retrieval', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Study',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('description', models.TextField(blank=True, max_length=5000)),
                ('kind', models.CharField(choices=[('relevance', 'Relevance: which images a search should find'), ('regions', 'Regions: where things are in each image')], default='relevance', max_length=10)),
                ('last_image_id', models.PositiveBigIntegerField(help_text='Later images of the collection are not in it.')),
                ('depth', models.PositiveSmallIntegerField(default=34, help_text='How many results of each query and run are pooled and scored.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000)])),
                ('label_rule', models.CharField(choices=[('majority', 'Majority: a tie stays unjudged until it is adjudicated'), ('any', 'Any: relevant if any assessor says so'), ('all', 'All: relevant only if every assessor says so')], default='majority', max_length=10)),
                ('assessors_per_image', models.PositiveSmallIntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(50)])),
                ('overlap_percent', models.PositiveSmallIntegerField(default=100, help_text='The share of images, drawn at random, that get that many assessors. The rest get one.', validators=[django.core.validators.MaxValueValidator(100)], verbose_name='overlap (%)')),
                ('strategy', models.CharField(default='full', help_text="The pooling strategy's name.", max_length=30)),
                ('budget_percent', models.PositiveSmallIntegerField(default=100, help_text='How much of the pool to judge.')),
                ('set_aside', models.JSONField(blank=True, default=list, help_text='Users whose judgments do not count.')),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('collection', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='studies', to='retrieval.collection')),
                ('withdrawn_images', models.ManyToManyField(blank=True, related_name='+', to='retrieval.image')),
            ],
            options={
                'verbose_name_plural': 'studies',
            },
        ),
        migrations.CreateModel(
            name='Drawing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.UUIDField(default=uuid.uuid4, help_text='Chosen by the sender, so a resend is safe.', unique=True)),
                ('shapes', models.TextField(help_text='A JSON list of shapes, in pixels of the upright, full-size picture.')),
                ('done', models.BooleanField(help_text='Every object is outlined. With no shapes, it means “nothing here”.')),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=420)),
                ('method', models.CharField(blank=True, help_text='Empty for a run from another system.', max_length=400)),
                ('provenance', models.JSONField(blank=True, default=dict)),
                ('last_image_id', models.PositiveBigIntegerField(help_text="The study's images when the run was made.")),
                ('hue', models.PositiveSmallIntegerField(default=0)),
                ('withdrawn', models.BooleanField(default=False)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished', models.DateTimeField(blank=True, null=True)),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='retrieval.job')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='judging.study')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Topic',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(max_length=100)),
                ('criteria', models.TextField(blank=True, help_text='What makes an image relevant, and what does not.', max_length=5000)),
                ('criteria_version', models.PositiveIntegerField(default=1)),
                ('counts_from', models.PositiveIntegerField(default=1, help_text='Judgments made under earlier criteria than this version no longer count.')),
                ('cutoff', models.FloatField(default=1e+18, help_text='The priority at which the budget ends.')),
                ('revision', models.PositiveBigIntegerField(default=0)),
                ('followed_revision', models.PositiveBigIntegerField(default=0)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='topics', to='judging.study')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='KeptEstimates',
            fields=[
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.study')),
                ('shape', models.CharField(help_text='A digest of the runs and pools they are about.', max_length=12)),
                ('labels', models.CharField(help_text='A digest of the labels they were made from.', max_length=12)),
                ('judged', models.PositiveIntegerField()),
                ('values', models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name='Learning',
            fields=[
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.study')),
                ('method', models.CharField(default='classic', help_text='The descriptors that profiles weigh, such as classic or dinov2+color.', max_length=400, verbose_name='start from')),
                ('shared', models.BooleanField(default=False, help_text="Otherwise only the study's researchers get them. Predictions could sway an assessor.", verbose_name='Offer the categories to everyone who can see the collection')),
            ],
            options={
                'verbose_name_plural': 'learning settings',
            },
        ),
        migrations.CreateModel(
            name='Numbering',
            fields=[
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.study')),
                ('images', models.JSONField(default=dict, help_text="The file's id, by the image's own.")),
                ('classes', models.JSONField(default=dict, help_text="The file's id, by the topic's own.")),
                ('absent', models.JSONField(default=list, help_text='Id, name and size of each image not in the study.')),
            ],
        ),
        migrations.CreateModel(
            name='Experiment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('method', models.CharField(max_length=400)),
                ('strategies', models.JSONField()),
                ('rounds', models.PositiveSmallIntegerField()),
                ('per_round', models.PositiveSmallIntegerField()),
                ('findings', models.JSONField(blank=True, default=dict)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('job', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='retrieval.job')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='experiments', to='judging.study')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Measurement',
            fields=[
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.run')),
                ('stamp', models.CharField(help_text='The state of the study that it describes.', max_length=100)),
                ('confidence', models.FloatField()),
                ('rows', models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name='TopUp',
            fields=[
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='top_up', serialize=False, to='judging.run')),
            ],
        ),
        migrations.CreateModel(
            name='Detections',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('shapes', models.TextField(help_text='A JSON list of shapes, in pixels of the upright, full-size picture.')),
                ('image', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='retrieval.image')),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='detections', to='judging.run')),
            ],
            options={
                'verbose_name_plural': 'detections',
            },
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('owner', 'Owner'), ('researcher', 'Researcher'), ('assessor', 'Assessor')], max_length=10)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='judging.study')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Plan',
            fields=[
                ('topic', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.topic')),
                ('version', models.PositiveIntegerField(default=0)),
                ('recipe', models.CharField(help_text='A digest of the strategy, pool and top-ups it is for.', max_length=12)),
                ('judged', models.PositiveIntegerField(help_text='Labels in the pool when it was made.')),
                ('arrays', models.BinaryField(help_text='Image ids, their order, their sample and their looks, as .npz.')),
            ],
        ),
        migrations.CreateModel(
            name='Pool',
            fields=[
                ('topic', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.topic')),
                ('run_ids', models.JSONField()),
                ('incomplete_run_ids', models.JSONField(help_text='Runs that lack one of the queries.')),
                ('query_ids', models.JSONField()),
                ('own_images', models.JSONField(help_text='For each query, the images left out as its own.')),
                ('depth', models.PositiveSmallIntegerField()),
                ('images', models.BinaryField(help_text='Image ids by run, query and rank; 0 ends a short ranking.')),
            ],
        ),
        migrations.CreateModel(
            name='Training',
            fields=[
                ('topic', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.topic')),
                ('relevant', models.JSONField()),
                ('not_relevant', models.JSONField()),
                ('copies', models.JSONField(help_text="The queries' own images, and copies of any of these.")),
                ('profile_version', models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Criteria',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField()),
                ('text', models.TextField(blank=True)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('counter_examples', models.ManyToManyField(blank=True, related_name='+', to='retrieval.blob')),
                ('examples', models.ManyToManyField(blank=True, related_name='+', to='retrieval.blob')),
                ('topic', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='criteria_versions', to='judging.topic')),
            ],
            options={
                'verbose_name_plural': 'criteria',
                'ordering': ['-version'],
            },
        ),
        migrations.CreateModel(
            name='PoolItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('pooled', models.BooleanField(default=False)),
                ('priority', models.FloatField(default=judging.judgments.models.uniform, help_text='The lowest is handed out first.')),
                ('overlap_draw', models.FloatField(default=judging.judgments.models.uniform, help_text='Decides whether it is in the overlap.')),
                ('gold', models.BooleanField(default=False)),
                ('label', models.BooleanField(null=True)),
                ('needed', models.PositiveSmallIntegerField(default=1, help_text='Assessors still wanted.')),
                ('disputed', models.BooleanField(default=False, help_text='It awaits an adjudicator.')),
                ('image', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='retrieval.image')),
                ('topic', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='items', to='judging.topic')),
            ],
        ),
        migrations.CreateModel(
            name='Judgment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.UUIDField(default=uuid.uuid4, help_text='Chosen by the sender, so a resend is safe.', unique=True)),
                ('verdict', models.CharField(choices=[('relevant', 'Relevant'), ('not_relevant', 'Not relevant'), ('cannot_judge', 'Cannot judge'), ('undone', 'Undone')], max_length=12)),
                ('source', models.CharField(choices=[('blind', 'Blind'), ('open', 'Not blind'), ('adjudication', 'Adjudication'), ('audit', 'Audit'), ('import', 'Import')], max_length=12)),
                ('origin', models.CharField(blank=True, help_text='Where an imported label came from.', max_length=200)),
                ('note', models.TextField(blank=True, max_length=1000)),
                ('criteria_version', models.PositiveIntegerField()),
                ('seconds', models.FloatField(blank=True, help_text='Time spent on it, as the page measured.', null=True)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('assessor', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='judgments', to=settings.AUTH_USER_MODEL)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='judgments', to='judging.poolitem')),
            ],
        ),
        migrations.CreateModel(
            name='Assignment',
            fields=[
                ('token', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('page', models.UUIDField(db_index=True)),
                ('lease_ends', models.DateTimeField()),
                ('verdict', models.CharField(blank=True, help_text='Empty while it is open.', max_length=12)),
                ('judged', models.DateTimeField(blank=True, null=True)),
                ('audit', models.BooleanField(default=False)),
                ('assessor', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='assignments', to=settings.AUTH_USER_MODEL)),
                ('topic', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='assignments', to='judging.topic')),
                ('item', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='assignments', to='judging.poolitem')),
            ],
        ),
        migrations.CreateModel(
            name='Profile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField()),
                ('method', models.CharField(help_text='The learned weights.', max_length=800)),
                ('relevant', models.PositiveIntegerField()),
                ('not_relevant', models.PositiveIntegerField()),
                ('fingerprint', models.CharField(help_text='Of everything that it was learned from.', max_length=64)),
                ('fits', models.JSONField(help_text='The fit of each index that the model belongs to.')),
                ('widths', models.JSONField(help_text="The length of each descriptor's direction. Empty without a model.")),
                ('directions', models.BinaryField(help_text='Little-endian 32-bit floats.')),
                ('bias', models.FloatField(default=0)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('topic', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='profiles', to='judging.topic')),
            ],
        ),
        migrations.CreateModel(
            name='Query',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=500)),
                ('text', models.CharField(blank=True, max_length=500)),
                ('region', models.JSONField(blank=True, help_text='Left, top, right, bottom, as fractions.', null=True)),
                ('withdrawn', models.BooleanField(default=False)),
                ('copies', models.JSONField(blank=True, default=list, help_text="Images with the query's own bytes.")),
                ('near_copies', models.JSONField(blank=True, help_text='Null until they have been looked for.', null=True)),
                ('keeps_near_copies', models.BooleanField(default=False)),
                ('blob', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='retrieval.blob')),
                ('topic', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='queries', to='judging.topic')),
            ],
            options={
                'verbose_name_plural': 'queries',
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Ranking',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('images', models.BinaryField(help_text='Image ids, best first, as little-endian 64-bit integers.')),
                ('scores', models.BinaryField(help_text='Little-endian 32-bit floats.')),
                ('query', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rankings', to='judging.query')),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='rankings', to='judging.run')),
            ],
        ),
        migrations.CreateModel(
            name='Scale',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('per_pixel', models.FloatField(help_text='The side of one pixel, in `unit`.')),
                ('unit', models.CharField(max_length=10)),
                ('image', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='retrieval.image')),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='scales', to='judging.study')),
            ],
        ),
        migrations.CreateModel(
            name='Sheet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('origin', models.CharField(blank=True, help_text='Whose outlines an import holds.', max_length=100)),
                ('blind', models.BooleanField(default=True, help_text="False if it was opened beside others' outlines.")),
                ('lease_ends', models.DateTimeField(default=django.utils.timezone.now)),
                ('skipped', models.BooleanField(default=False)),
                ('chosen', models.BooleanField(default=False, help_text="A researcher made it the image's truth.")),
                ('finished', models.DateTimeField(blank=True, help_text='Null while the latest is a draft.', null=True)),
                ('assessor', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='sheets', to=settings.AUTH_USER_MODEL)),
                ('audits', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='judging.sheet')),
                ('drawing', models.ForeignKey(help_text='The latest.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='judging.drawing')),
                ('image', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='retrieval.image')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='sheets', to='judging.study')),
            ],
        ),
        migrations.AddField(
            model_name='drawing',
            name='sheet',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='drawings', to='judging.sheet'),
        ),
        migrations.CreateModel(
            name='Snapshot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('note', models.TextField(blank=True, max_length=2000)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('run_count', models.PositiveIntegerField()),
                ('label_count', models.PositiveIntegerField()),
                ('judged_share', models.FloatField()),
                ('contents', models.JSONField(help_text='Runs, topics, queries and counts.')),
                ('arrays', models.BinaryField(help_text="Each topic's rankings and labels, as a NumPy .npz archive.")),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='snapshots', to='judging.study')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Analysis',
            fields=[
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.study')),
                ('asked', models.CharField(blank=True, help_text='The state that the job was queued for.', max_length=64)),
                ('stamp', models.CharField(blank=True, help_text='The state that the findings describe.', max_length=64)),
                ('findings', models.JSONField(blank=True, default=dict)),
                ('job', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='retrieval.job')),
            ],
            options={
                'verbose_name_plural': 'analyses',
            },
        ),
        migrations.CreateModel(
            name='Residual',
            fields=[
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='judging.study')),
                ('source_name', models.CharField(max_length=100)),
                ('label_count', models.PositiveIntegerField()),
                ('source', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='residuals', to='judging.study')),
            ],
        ),
        migrations.AddConstraint(
            model_name='study',
            constraint=models.CheckConstraint(condition=models.Q(('depth__range', (1, 1000))), name='study_depth_in_range'),
        ),
        migrations.AddConstraint(
            model_name='study',
            constraint=models.CheckConstraint(condition=models.Q(('budget_percent__range', (1, 100))), name='study_budget_in_range'),
        ),
        migrations.AddConstraint(
            model_name='study',
            constraint=models.CheckConstraint(condition=models.Q(('assessors_per_image__gte', 1)), name='study_has_assessors'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='run_name_once'),
        ),
        migrations.AddConstraint(
            model_name='detections',
            constraint=models.UniqueConstraint(fields=('run', 'image'), name='detections_once'),
        ),
        migrations.AddConstraint(
            model_name='membership',
            constraint=models.UniqueConstraint(fields=('study', 'user'), name='member_once'),
        ),
        migrations.AddConstraint(
            model_name='membership',
            constraint=models.CheckConstraint(condition=models.Q(('role__in', ['owner', 'researcher', 'assessor'])), name='member_role_known'),
        ),
        migrations.AddConstraint(
            model_name='topic',
            constraint=models.UniqueConstraint(fields=('study', 'title'), name='topic_title_once'),
        ),
        migrations.AddConstraint(
            model_name='criteria',
            constraint=models.UniqueConstraint(fields=('topic', 'version'), name='criteria_version_once'),
        ),
        migrations.AddIndex(
            model_name='poolitem',
            index=models.Index(condition=models.Q(('needed__gt', 0), ('pooled', True)), fields=['topic', 'priority'], name='pool_item_queue'),
        ),
        migrations.AddIndex(
            model_name='poolitem',
            index=models.Index(condition=models.Q(('gold', True)), fields=['topic'], name='pool_item_gold'),
        ),
        migrations.AddIndex(
            model_name='poolitem',
            index=models.Index(condition=models.Q(('disputed', True)), fields=['topic'], name='pool_item_disputed'),
        ),
        migrations.AddConstraint(
            model_name='poolitem',
            constraint=models.UniqueConstraint(fields=('topic', 'image'), name='pool_item_once'),
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(condition=models.Q(('note__gt', '')), fields=['id'], name='judgment_noted'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=judging.constraints.NeverUpdated(name='judgment_append_only'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.CheckConstraint(condition=models.Q(('verdict__in', ['relevant', 'not_relevant', 'cannot_judge', 'undone'])), name='judgment_verdict_known'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.CheckConstraint(condition=models.Q(('assessor__isnull', False), models.Q(('source', 'import'), models.Q(('origin', ''), _negated=True)), _connector='OR'), name='judgment_has_a_judge'),
        ),
        migrations.AddIndex(
            model_name='assignment',
            index=models.Index(fields=['topic', 'assessor', 'verdict'], name='judging_ass_topic_i_d62160_idx'),
        ),
        migrations.AddConstraint(
            model_name='assignment',
            constraint=models.UniqueConstraint(fields=('item', 'assessor'), name='assignment_once'),
        ),
        migrations.AddConstraint(
            model_name='profile',
            constraint=models.UniqueConstraint(fields=('topic', 'version'), name='profile_version_once'),
        ),
        migrations.AddConstraint(
            model_name='query',
            constraint=models.CheckConstraint(condition=models.Q(('blob__isnull', False), models.Q(('text', ''), _negated=True), _connector='OR'), name='query_asks_something'),
        ),
        migrations.AddConstraint(
            model_name='ranking',
            constraint=models.UniqueConstraint(fields=('run', 'query'), name='ranking_once'),
        ),
        migrations.AddConstraint(
            model_name='scale',
            constraint=models.UniqueConstraint(fields=('study', 'image'), name='scale_once'),
        ),
        migrations.AddConstraint(
            model_name='scale',
            constraint=models.CheckConstraint(condition=models.Q(('per_pixel__gt', 0)), name='scale_positive'),
        ),
        migrations.AddConstraint(
            model_name='sheet',
            constraint=models.UniqueConstraint(fields=('study', 'image', 'assessor'), name='sheet_once_per_assessor'),
        ),
        migrations.AddConstraint(
            model_name='sheet',
            constraint=models.UniqueConstraint(condition=models.Q(('assessor', None)), fields=('study', 'image', 'origin'), name='sheet_once_per_origin'),
        ),
        migrations.AddConstraint(
            model_name='sheet',
            constraint=models.UniqueConstraint(condition=models.Q(('chosen', True)), fields=('study', 'image'), name='one_sheet_chosen'),
        ),
        migrations.AddConstraint(
            model_name='sheet',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('assessor__isnull', False), ('origin', '')), models.Q(('assessor', None), models.Q(('origin', ''), _negated=True)), _connector='OR'), name='sheet_has_one_author'),
        ),
        migrations.AddConstraint(
            model_name='drawing',
            constraint=judging.constraints.NeverUpdated(name='drawing_append_only'),
        ),
        migrations.AddConstraint(
            model_name='snapshot',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='snapshot_name_once'),
        ),
    ]
